"""The parameters that SE-PEGASUS adds to a checkpoint."""

import torch
from torch import Tensor, nn

from ray_summ.models.subwords import SAYS, SEP


class SpeakerEmbedding(nn.Module):
    """The vectors of [SAYS] and [SEP], and a vector for each speaker that is added to some dimensions."""

    dimensions: Tensor

    def __init__(self, markers: Tensor, table: Tensor, dimensions: Tensor) -> None:
        super().__init__()
        self.markers = nn.Parameter(markers)  # (2, width)
        self.table = nn.Parameter(table)  # (speakers, dimensions)
        self.register_buffer("dimensions", dimensions)

    def forward(self, vectors: Tensor, tokens: Tensor, speakers: Tensor) -> Tensor:
        """`vectors` (..., width) are the scaled embeddings of `tokens` (...), arbitrary at the two markers."""
        vectors = torch.where((tokens == SAYS)[..., None], self.markers[0].to(vectors.dtype), vectors)
        vectors = torch.where((tokens == SEP)[..., None], self.markers[1].to(vectors.dtype), vectors)
        # Speakers beyond the table start again from its first row.
        added = self.table[(speakers - 1) % len(self.table)] * (speakers > 0)[..., None]
        return vectors.index_add(-1, self.dimensions, added.to(vectors.dtype))
