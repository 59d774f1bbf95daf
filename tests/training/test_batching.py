import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from ray_summ.training.batching import epoch_batches, micro_batches


def random_lengths(sizes):
    return [np.random.default_rng(index).integers(1, 500, size) for index, size in enumerate(sizes)]


@settings(derandomize=True, deadline=None)
@given(st.lists(st.integers(1, 40), min_size=1, max_size=80), st.integers(1, 50), st.integers(0, 3))
def test_an_epoch_has_every_example_once_in_full_batches(sizes, batch_size, seed):
    batches = list(epoch_batches(random_lengths(sizes), batch_size, seed, epoch=0))
    assert sorted(np.concatenate(batches)) == list(range(sum(sizes)))
    assert all(len(batch) == batch_size for batch in batches[:-1])


def test_batches_follow_the_seed_and_the_epoch():
    def order(seed, epoch):
        return np.concatenate(list(epoch_batches(random_lengths([100, 100]), 8, seed, epoch))).tolist()

    assert order(0, 0) == order(0, 0)
    assert order(0, 1) != order(0, 0) != order(1, 0)


def test_batches_need_little_padding():
    lengths = np.concatenate(shards := random_lengths([1000, 1000]))
    padded = sum(lengths[batch[0]] * len(batch) for batch in epoch_batches(shards, 8, 0, 0))
    assert lengths.sum() <= padded < 1.06 * lengths.sum()


def test_micro_batches_fit_with_their_padding():
    runs = micro_batches([{"length": length} for length in (300, 100, 90, 40, 30, 10)], 200)
    assert [[example["length"] for example in run] for run in runs] == [[300], [100, 90], [40, 30, 10]]
