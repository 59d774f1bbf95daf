"""Loads a model in a Ray worker, which is told how many threads are its own."""

import sys
from importlib import import_module

from ray_summ.controls import Controls
from ray_summ.model_choice import WITHOUT_WEIGHTS
from ray_summ.summarizer import Summarizer


def load_in_worker(
    model: str, preset: str, selector: str | None, expects_queries: bool, device: str, threads: int
) -> Summarizer:
    if model not in WITHOUT_WEIGHTS or selector or expects_queries:
        import_module("torch")
    use_threads(threads)
    summarizer = Summarizer.load(model, preset=preset, selector=selector, device=device)
    if expects_queries:
        summarizer.check(Controls(query="any"))  # now, so that no request has to load the selector
    return summarizer


def use_threads(count: int) -> None:
    """For the calling thread."""
    if torch := sys.modules.get("torch"):
        torch.get_num_threads()  # settles this thread's number, which a later call from another would otherwise set
        torch.set_num_threads(count)
