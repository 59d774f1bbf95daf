"""A transformer's layers, as our own kernels run them."""

from collections.abc import Callable
from dataclasses import dataclass

from torch import Tensor
from torch.nn import functional as F

from ray_summ.decoding.products import Linear
from ray_summ.models.lengths import Countdown
from ray_summ.models.speakers import SpeakerEmbedding
from ray_summ.models.subwords import Tokenization

Mix = Callable[[Tensor], Tensor]


@dataclass(frozen=True)
class Norm:
    weight: Tensor
    bias: Tensor
    epsilon: float

    def __call__(self, hidden: Tensor) -> Tensor:
        return F.layer_norm(hidden, self.weight.shape, self.weight, self.bias, self.epsilon)


@dataclass(frozen=True)
class Block:
    """A residual branch: project in, mix, project out."""

    norm: Norm
    norm_first: bool
    into: Linear
    out: Linear

    def __call__(self, hidden: Tensor, mix: Mix, shape: tuple[int, ...] = (-1,)) -> Tensor:
        inner = self.into(self.norm(hidden) if self.norm_first else hidden).view(hidden.shape[0], *shape)
        hidden = self.out(mix(inner)).add_(hidden)
        return hidden if self.norm_first else self.norm(hidden)


@dataclass(frozen=True)
class Stack:
    positions: Tensor  # (positions, width)
    norm: Norm  # BART's follows the embeddings; PEGASUS's follows the last layer
    heads: int
    self_attention: list[Block]
    feed_forward: list[Block]
    activate: Mix

    def encode(self, hidden: Tensor, attend: Mix) -> Tensor:
        hidden = self.enter(hidden)
        for attention, feed_forward in zip(self.self_attention, self.feed_forward, strict=True):
            hidden = feed_forward(attention(hidden, attend, (3, self.heads, -1)), self.activate)
        return self.leave(hidden)

    def enter(self, hidden: Tensor) -> Tensor:
        return hidden if self.feed_forward[0].norm_first else self.norm(hidden)

    def leave(self, hidden: Tensor) -> Tensor:
        return self.norm(hidden) if self.feed_forward[0].norm_first else hidden


@dataclass(frozen=True)
class StepWeights:
    """Of BART or PEGASUS."""

    tokenization: Tokenization
    window: int
    words: Tensor  # (vocabulary, width)
    embedding_scale: float
    encoder: Stack
    decoder: Stack
    cross_attention: list[Block]
    source_projections: list[Linear]
    vocabulary: Linear
    speakers: SpeakerEmbedding | None
    countdown: Countdown | None
    takes_weights: bool
