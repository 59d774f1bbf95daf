"""The latest checkpoint, from which training resumes, and the best model so far."""

from dataclasses import asdict, dataclass, field
from typing import Any

import torch

from ray_summ.models.trainable import Trainable
from ray_summ.storage import Location

FORMAT_VERSION = 1
STATE = "state.json"


@dataclass
class TrainingState:
    step: int = 0
    finished: bool = False
    best_step: int | None = None
    best_loss: float | None = None
    history: list[dict[str, float]] = field(default_factory=list)  # at each validation
    format_version: int = FORMAT_VERSION


class CheckpointStore:
    """`state.json` is replaced last and names the folders that count, so a half-written one is never loaded."""

    def __init__(self, folder: Location) -> None:
        self.folder = folder

    def state(self) -> TrainingState:
        if not (self.folder / STATE).exists():
            return TrainingState()
        return TrainingState(**(self.folder / STATE).read_versioned(FORMAT_VERSION))

    def best(self, state: TrainingState) -> Location:
        return self.folder / f"best-{state.best_step}"

    def restore(self, model: Trainable, optimizer: torch.optim.Optimizer) -> TrainingState:
        state = self.state()
        if state.step and not state.finished:
            with self._latest(state).reading_folder() as folder:
                saved: dict[str, Any] = torch.load(folder / "checkpoint.pt", map_location="cpu", weights_only=True)
            model.load_state_dict(saved["model"])
            optimizer.load_state_dict(saved["optimizer"])
        return state

    def save(self, state: TrainingState, model: Trainable, optimizer: torch.optim.Optimizer) -> None:
        if state.best_step == state.step:
            with self.best(state).writing_folder() as folder:
                model.save(folder)
        if not state.finished:
            with self._latest(state).writing_folder() as folder:
                torch.save({"model": model.state_dict(), "optimizer": optimizer.state_dict()}, folder / "checkpoint.pt")
        (self.folder / STATE).write_json(asdict(state))
        kept = (STATE, self.best(state).name, self._latest(state).name)
        for child in self.folder.children():
            if child.name not in kept:
                child.remove()

    def _latest(self, state: TrainingState) -> Location:
        return self.folder / f"latest-{state.step}"
