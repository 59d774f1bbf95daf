"""What the stages need to know about a kind of model."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from ray_summ.models.examples import ExampleMaker
from ray_summ.storage import Location
from ray_summ.training.recipe import TrainSettings

if TYPE_CHECKING:
    from ray_summ.models.trainable import Trainable


@dataclass(frozen=True)
class Stage:
    name: str
    build: Callable[[], "Trainable"]  # called on each worker, once the stages before it are trained
    settings: TrainSettings


class Task(ABC):
    """Making one checks its recipe, and raises `UserError` before any long work."""

    prepared_splits: tuple[str, ...] = ("train", "val")
    vocabulary_columns: tuple[str, ...] = ()  # of the examples, whose words `prepare` counts
    writes = True  # whether the last stage's model writes summaries
    follows_queries = False
    starting_points: tuple[str | None, ...] = ()  # models and files that each worker reads
    counts_down = False  # whether it is told a length, so that the report has a table by length
    training_bytes = 2 * 2**30  # about what a worker needs

    @abstractmethod
    def example_maker(self, split: str) -> ExampleMaker: ...

    @abstractmethod
    def examples_identity(self, split: str) -> str:
        """Changes whenever the examples would."""

    @abstractmethod
    def stages(self, train: Location, trained: Location) -> list[Stage]:
        """`train` holds the shards. Each stage but the last leaves its model in `trained`, under its name."""

    def study(self, model: Location, shards: dict[str, Location]) -> dict[str, Any]:
        """Figures beyond ROUGE, for metrics.json."""
        return {}
