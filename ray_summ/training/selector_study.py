"""A selector against the pseudo-labels of the test split."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from ray_summ.metrics.ranking import area_under_curve, precision_and_recall
from ray_summ.models.hardware import best_device
from ray_summ.models.pointer.selector import RecurrentSelector
from ray_summ.text.words import has_words
from ray_summ.training.shards import Shards

BATCH = 16
ROWS_FOR_LENGTHS = 256


@torch.inference_mode()
def study_selector(selector: RecurrentSelector, test: Shards, lengths: Sequence[int]) -> dict[str, Any]:
    """Punctuation is left out: it is never labelled, so it would flatter every figure."""
    selector.to(device := best_device())
    weights, labels, positions, in_top = [], [], [], []
    sums = dict.fromkeys(lengths, 0.0)
    for start in range(0, len(test), BATCH):
        examples = test.examples(range(start, min(start + BATCH, len(test))))
        batch = {name: tensor.to(device) for name, tensor in selector.make_batch(examples).items()}
        for example, row in zip(examples, selector.probabilities(batch).cpu().numpy(), strict=True):
            words = np.flatnonzero(list(map(has_words, example["source"])))
            weights.append(row[words])
            labels.append(example["labels"][words].astype(bool))
            positions.append(words)
            in_top.append((-row[words]).argsort().argsort() < example["words"])
        for length in lengths if start < ROWS_FOR_LENGTHS else ():
            asked = selector.probabilities(batch | {"words": torch.full_like(batch["words"], length)})
            sums[length] += float(asked[batch["source_mask"]].sum()) / min(len(test), ROWS_FOR_LENGTHS)
    weight, label, position, top = map(np.concatenate, (weights, labels, positions, in_top))
    return {
        "auc": area_under_curve(weight, label),
        "auc_of_position": area_under_curve(-position, label),
        "above_half": precision_and_recall(weight > 0.5, label),
        "top_words": precision_and_recall(top, label),
        "summed_weight": {str(length): total for length, total in sums.items()},
    }
