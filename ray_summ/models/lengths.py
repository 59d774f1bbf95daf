"""Embeddings of a length, for a selector and for the countdown."""

from typing import Literal

import numpy as np
import torch
from torch import Tensor, nn

from ray_summ.models import MAX_LENGTH

LengthEncoding = Literal["table", "smooth"]
SMOOTH_KNOTS = (0, 1, 2, 3, 4, 6, 9, 13, 19, 28, 42, 64, 96, 160, MAX_LENGTH)
# A new table must be learned at the rate that suits pretrained weights, and Adam's steps ignore a gradient's size.
COUNTDOWN_GAIN = 40.0


class LengthEmbedding(nn.Module):
    """The paper's table has a vector for each length. `smooth` interpolates between a few, so none is untrained."""

    mixture: Tensor

    def __init__(self, width: int, encoding: LengthEncoding, spread: float = 0.3) -> None:
        super().__init__()
        lengths = np.arange(MAX_LENGTH + 1)
        knots = lengths if encoding == "table" else SMOOTH_KNOTS
        mixture = np.stack([np.interp(lengths, knots, row) for row in np.eye(len(knots))], axis=1)
        self.register_buffer("mixture", torch.from_numpy(mixture).float(), persistent=False)  # (lengths, knots)
        self.table = nn.Parameter(torch.randn(len(knots), width) * spread)

    def forward(self, lengths: Tensor) -> Tensor:
        return self.mixture[lengths.clamp(0, MAX_LENGTH)] @ self.table


class Countdown(LengthEmbedding):
    """Added to a transformer's decoder inputs. It starts at zero, and is zero where no length is given."""

    def __init__(self, width: int) -> None:
        super().__init__(width, "smooth", spread=0.0)

    def vectors(self, words: Tensor, written: Tensor) -> Tensor:
        """`words` is the length asked for, or 0."""
        return COUNTDOWN_GAIN * self(words - written) * (words > 0)[..., None]
