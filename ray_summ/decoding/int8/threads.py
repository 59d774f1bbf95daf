"""The compiled loops share torch's threads."""

import threading
from functools import cache

import numba
import torch

_told = threading.local()  # numba's number of threads is set for each thread that calls it


def is_threaded() -> bool:
    """Whether to call a loop's threaded twin, which then has as many threads as torch."""
    if (threads := torch.get_num_threads()) == 1 or not _has_openmp():
        return False
    if getattr(_told, "threads", None) != threads:
        numba.set_num_threads(min(threads, numba.config.NUMBA_NUM_THREADS))
        _told.threads = threads
    return True


@cache
def _has_openmp() -> bool:
    """Any other pool of threads would compete with torch's."""
    threads, numba.config.THREADING_LAYER = torch.get_num_threads(), "omp"
    try:
        numba.get_num_threads()
    except ValueError:
        return False
    torch.set_num_threads(threads)  # which numba's start has changed
    return numba.threading_layer() == "omp"
