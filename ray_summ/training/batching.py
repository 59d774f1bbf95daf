"""Global batches: a pure function of the seed, the epoch and the shards' lengths."""

from collections.abc import Iterator, Sequence

import numpy as np

from ray_summ.models.examples import Example
from ray_summ.training.shards import OPEN_SHARDS

POOL_BATCHES = 32  # so many batches' worth of examples are sorted by length together


def epoch_batches(lengths: Sequence[np.ndarray], batch_size: int, seed: int, epoch: int) -> Iterator[np.ndarray]:
    """Every example's number once, longest first within a batch. Only the last batch may be short."""
    random = np.random.default_rng([seed, epoch])
    starts = np.cumsum([0, *map(len, lengths)])
    all_lengths = np.concatenate(lengths)
    order = random.permutation(len(lengths))
    carried = np.empty(0, dtype=np.int64)
    for first in range(0, len(order), OPEN_SHARDS):
        shards = order[first : first + OPEN_SHARDS]
        window = random.permutation(np.concatenate([np.arange(starts[shard], starts[shard + 1]) for shard in shards]))
        window = np.concatenate([carried, window])
        window, carried = np.split(window, [len(window) - len(window) % batch_size])
        batches = []
        for start in range(0, len(window), POOL_BATCHES * batch_size):
            pool = window[start : start + POOL_BATCHES * batch_size]
            batches += list(pool[np.argsort(-all_lengths[pool], kind="stable")].reshape(-1, batch_size))
        yield from (batches[index] for index in random.permutation(len(batches)))
    if len(carried):
        yield carried[np.argsort(-all_lengths[carried], kind="stable")]


def micro_batches(examples: Sequence[Example], max_tokens: int) -> list[Sequence[Example]]:
    """Cuts examples, longest first, into runs that fit in `max_tokens` with their padding."""
    runs, start = [], 0
    while start < len(examples):
        count = max(1, max_tokens // examples[start]["length"])
        runs.append(examples[start : start + count])
        start += count
    return runs
