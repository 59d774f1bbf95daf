"""The third stage: the generator learns to write under a frozen selector's weights."""

from collections.abc import Sequence
from pathlib import Path
from typing import Self

import torch
from torch import Tensor

from ray_summ.models.examples import Example
from ray_summ.models.folders import write_manifest
from ray_summ.models.pointer.generator import PointerGenerator
from ray_summ.models.pointer.selector import RecurrentSelector
from ray_summ.models.trainable import Batch, Trainable

KIND = "pointer"
FOR_SELECTOR = "selector."


class CombinedModel(Trainable):
    def __init__(self, selector: RecurrentSelector, generator: PointerGenerator, uniform_share: float) -> None:
        super().__init__()
        self.selector, self.generator = selector.requires_grad_(False).eval(), generator
        self.uniform_share = uniform_share

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        self.selector.eval()
        return self

    def make_batch(self, examples: Sequence[Example]) -> Batch:
        selecting = {FOR_SELECTOR + name: tensor for name, tensor in self.selector.make_batch(examples).items()}
        return self.generator.make_batch(examples) | selecting

    def forward(self, batch: Batch) -> tuple[Tensor, Tensor]:
        selecting = {name.removeprefix(FOR_SELECTOR): t for name, t in batch.items() if name.startswith(FOR_SELECTOR)}
        # Predicted weights, never the labels: those would give the reference away.
        with torch.no_grad():
            weights = self.selector.weights(selecting)
        if self.training:
            weights[torch.rand(len(weights), device=weights.device) < self.uniform_share] = 1
        return self.generator(batch | {"weights": weights})

    def save(self, folder: Path) -> None:
        for part in (self.selector, self.generator):
            part.save(folder / part.kind)
        write_manifest(folder, KIND)
