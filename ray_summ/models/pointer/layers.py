"""Layers that the selector and the generator both have."""

from collections.abc import Iterable

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ray_summ.errors import UserError
from ray_summ.models.pointer.vocabulary import Vocabulary

INITIAL_SPREAD = 0.3  # about GloVe's


class WordEmbedding(nn.Module):
    """GloVe's vectors are frozen. Words that it lacks are learned, since a frozen random vector is useless."""

    frozen: Tensor
    is_frozen: Tensor

    def __init__(self, words: int, width: int) -> None:
        super().__init__()
        self.learned = nn.Parameter(torch.randn(words, width) * INITIAL_SPREAD)
        self.register_buffer("frozen", torch.zeros(words, width))
        self.register_buffer("is_frozen", torch.zeros(words, 1, dtype=torch.bool))

    def freeze(self, vocabulary: Vocabulary, vectors: Iterable[tuple[str, np.ndarray]]) -> None:
        for word, vector in vectors:
            if number := vocabulary.numbers.get(word):
                self.frozen[number], self.is_frozen[number] = torch.from_numpy(vector), True
        if not self.is_frozen.any():
            raise UserError("model.glove has none of the corpus's words: give vectors for its language.")

    def forward(self, ids: Tensor) -> Tensor:
        return torch.where(self.is_frozen[ids], self.frozen[ids], F.embedding(ids, self.learned))


class Bidirectional(nn.Module):
    """Two fused passes, the second over each row reversed. Packed sequences would take a slow path on CPUs."""

    def __init__(self, cell: type[nn.LSTM] | type[nn.GRU], inputs: int, hidden: int) -> None:
        super().__init__()
        self.forwards = cell(inputs, hidden, batch_first=True)
        self.backwards = cell(inputs, hidden, batch_first=True)

    def forward(self, vectors: Tensor, mask: Tensor) -> Tensor:
        """(batch, tokens, inputs) to (batch, tokens, 2 * hidden). Padding comes last and affects nothing."""
        batch, tokens = mask.shape
        positions = torch.arange(tokens, device=mask.device)
        mirrored = torch.where(mask, mask.sum(1, keepdim=True) - 1 - positions, positions)
        mirrored = (mirrored + tokens * torch.arange(batch, device=mask.device)[:, None]).flatten()

        def reverse(sequence: Tensor) -> Tensor:
            return sequence.flatten(0, 1).index_select(0, mirrored).unflatten(0, (batch, tokens))

        return torch.cat([self.forwards(vectors)[0], reverse(self.backwards(reverse(vectors))[0])], dim=-1)


def masked(scores: Tensor, mask: Tensor) -> Tensor:
    """Finite, so that a row with nothing left gives no NaN."""
    return scores.masked_fill(~mask, -1e9)
