"""The weights of BART or PEGASUS, as the decoder's own step reads them."""

from dataclasses import dataclass

from torch import Tensor
from torch.nn import functional as F

from ray_summ.decoding.products import Linear
from ray_summ.models.lengths import Countdown
from ray_summ.models.speakers import SpeakerEmbedding
from ray_summ.models.subwords import Tokenization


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
    into: Linear
    out: Linear


@dataclass(frozen=True)
class Stack:
    positions: Tensor  # (positions, width)
    norm: Norm  # BART's follows the embeddings; PEGASUS's follows the last layer
    heads: int
    self_attention: list[Block]
    feed_forward: list[Block]


@dataclass(frozen=True)
class StepWeights:
    tokenization: Tokenization
    window: int
    words: Tensor  # (vocabulary, width)
    embedding_scale: float
    norm_first: bool
    activation: str
    encoder: Stack
    decoder: Stack
    cross_attention: list[Block]
    source_projections: list[Linear]
    vocabulary: Linear
    speakers: SpeakerEmbedding | None
    countdown: Countdown | None
    takes_weights: bool
