"""How well scores tell two classes apart."""

import numpy as np


def area_under_curve(scores: np.ndarray, labels: np.ndarray) -> float | None:
    """The chance that a positive outscores a negative, a tie counting half. None without both classes."""
    positives, negatives = scores[labels], np.sort(scores[~labels])
    if not len(positives) or not len(negatives):
        return None
    below = np.searchsorted(negatives, positives, "left") + np.searchsorted(negatives, positives, "right")
    return float(below.mean() / 2 / len(negatives))


def precision_and_recall(chosen: np.ndarray, labels: np.ndarray) -> dict[str, float]:
    right = int((chosen & labels).sum())
    return {"precision": right / max(1, int(chosen.sum())), "recall": right / max(1, int(labels.sum()))}
