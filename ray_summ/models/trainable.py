"""What the training loop needs from a model."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path

from torch import Tensor, nn

from ray_summ.models.examples import Example

Batch = dict[str, Tensor]


class Trainable(nn.Module, ABC):
    cpu_tokens = 2**31  # in one pass on a CPU, beyond which more only cost memory

    @abstractmethod
    def make_batch(self, examples: Sequence[Example]) -> Batch: ...

    @abstractmethod
    def forward(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """The summed loss, and the number of terms in the sum."""

    @abstractmethod
    def save(self, folder: Path) -> None:
        """Write a model folder."""
