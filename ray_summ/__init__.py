"""Summaries steered by query, length and speaker, trained and run at corpus scale on Ray."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ray_summ.controls import Controls
    from ray_summ.errors import UserError
    from ray_summ.evaluation import evaluate
    from ray_summ.records import Summary
    from ray_summ.stages.batch import batch
    from ray_summ.stages.prepare import prepare
    from ray_summ.stages.sweep import sweep
    from ray_summ.stages.train import train
    from ray_summ.summarizer import Summarizer

__all__ = ["Controls", "Summarizer", "Summary", "UserError", "batch", "evaluate", "prepare", "sweep", "train"]

# Imported on first use, so that no command waits for libraries that only another needs.
_MODULES = {
    "Controls": "controls",
    "Summarizer": "summarizer",
    "Summary": "records",
    "UserError": "errors",
    "batch": "stages.batch",
    "evaluate": "evaluation",
    "prepare": "stages.prepare",
    "sweep": "stages.sweep",
    "train": "stages.train",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
