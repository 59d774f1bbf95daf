"""What the training loop needs from a model, and what `prepare` needs to make its examples."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Protocol

import pyarrow as pa
from torch import Tensor, nn

from ray_summ.records import Document

Example = dict[str, Any]
Batch = dict[str, Tensor]


class ExampleMaker(Protocol):
    schema: pa.Schema  # has a `length`, by which examples are batched

    def __call__(self, document: Document, reference: str, query: str | None) -> Example:
        """Raises `RowError` for a row that cannot be trained on."""


class Trainable(nn.Module, ABC):
    @abstractmethod
    def make_batch(self, examples: Sequence[Example]) -> Batch: ...

    @abstractmethod
    def forward(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """The summed loss, and the number of terms in the sum."""

    @abstractmethod
    def save(self, folder: Path) -> None:
        """Write a model folder."""
