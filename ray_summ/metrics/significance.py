"""Tests and agreement for the studies."""

import math
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's correction for testing all of them."""
    corrected, highest = [0.0] * len(p_values), 0.0
    for rank, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        corrected[index] = highest = max(highest, min(1.0, (len(p_values) - rank) * p_values[index]))
    return corrected


def sign_test(wins: int, losses: int) -> float:
    """The exact two-sided p-value."""
    tail = sum(math.comb(wins + losses, count) for count in range(min(wins, losses) + 1))
    return min(1.0, 2 * tail / 2 ** (wins + losses))


def agreement(ratings: Iterable[Sequence[Hashable]]) -> dict[str, float | None]:
    """The share of pairs of raters who agree, and Fleiss' kappa, over the items that have two ratings or more."""
    items = [Counter(item) for item in ratings if len(item) > 1]
    if not items:
        return {"pairs": None, "kappa": None}
    observed = sum(sum(math.comb(n, 2) for n in item.values()) / math.comb(item.total(), 2) for item in items)
    observed /= len(items)
    overall: Counter[Hashable] = sum(items, Counter())
    by_chance = sum((count / overall.total()) ** 2 for count in overall.values())
    return {"pairs": observed, "kappa": (observed - by_chance) / (1 - by_chance) if len(overall) > 1 else None}


def share_interval(hits: float, count: float) -> tuple[float, float]:
    """Wilson's 95% interval, which is not empty when all or none are hits."""
    z = 1.959964
    centre, margin = hits + z**2 / 2, z * math.sqrt(hits * (count - hits) / count + z**2 / 4)
    return max(0.0, (centre - margin) / (count + z**2)), min(1.0, (centre + margin) / (count + z**2))
