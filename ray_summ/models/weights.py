"""A selector's weights for spans, as a generator's weights for tokens."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence

from ray_summ.models.selector import LEAST_WEIGHT
from ray_summ.records import Span


def weights_at(offsets: Iterable[int], spans: Sequence[Span]) -> list[float]:
    """An offset between spans takes the weight before it, and one beyond them the least."""
    starts = [span.start for span in spans]
    return [
        spans[max(0, bisect_right(starts, at) - 1)].weight if at <= spans[-1].end else LEAST_WEIGHT for at in offsets
    ]
