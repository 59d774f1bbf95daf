"""See et al.'s pointer-generator, with the countdown and the combined attention of Saito et al."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ray_summ.models.examples import Example
from ray_summ.models.lengths import LengthEmbedding
from ray_summ.models.padding import pad, real_positions
from ray_summ.models.pointer.base import RecurrentModel, Shape
from ray_summ.models.pointer.layers import Bidirectional, masked
from ray_summ.models.pointer.vocabulary import END, START, UNKNOWN, Vocabulary
from ray_summ.models.selector import LEAST_WEIGHT
from ray_summ.models.trainable import Batch

CPU_ATTENTION_ELEMENTS = 2**20  # so many of equation 16's terms stay in a processor's cache
LstmState = tuple[Tensor, Tensor]  # each (1, rows, decoder_hidden)


@dataclass(frozen=True)
class GeneratorShape(Shape):
    decoder_hidden: int  # the paper's 2d
    attention: int
    coverage: float  # the weight of the coverage loss; 0 for no coverage
    usual_words: int  # what the countdown starts from when no length is asked for
    search: dict[str, Any]  # beams, min_tokens, max_tokens and length_penalty


class Memory(NamedTuple):
    values: Tensor  # v, (batch, source, 2d)
    keys: Tensor  # W_v v + b_a, (batch, source, attention)
    bias: Tensor  # log p, and far below zero at padding, (batch, source)


class Reading(NamedTuple):
    """What the decoder makes of some steps, short of the vocabulary's scores. Each begins (batch, steps)."""

    log_attention: Tensor  # (..., source)
    features: Tensor  # (..., d)
    gate: Tensor  # the logit of generating, against copying


class PointerGenerator(RecurrentModel):
    kind, shape_type = "generator", GeneratorShape
    shape: GeneratorShape

    def __init__(self, shape: GeneratorShape, vocabulary: Vocabulary) -> None:
        super().__init__(shape, vocabulary)
        hidden, state, inputs = shape.hidden, shape.decoder_hidden, shape.embedding + shape.length_embedding
        self.countdown = LengthEmbedding(shape.length_embedding, shape.length_encoding)
        self.encoder = Bidirectional(nn.LSTM, shape.embedding, hidden)
        self.bridge = nn.Linear(2 * hidden, 2 * state)
        self.decoder = nn.LSTM(inputs, state, batch_first=True)
        self.attend_source = nn.Linear(2 * hidden, shape.attention)
        self.attend_state = nn.Linear(state, shape.attention, bias=False)
        self.attention_vector = nn.Parameter(torch.randn(shape.attention) / shape.attention**0.5)
        if shape.coverage:
            self.attend_coverage = nn.Parameter(torch.zeros(shape.attention))
        self.gate = nn.Linear(state + 2 * hidden + inputs, 1)
        self.project = nn.Linear(state + 2 * hidden, hidden)
        self.output = nn.Linear(hidden, len(vocabulary))
        self.dropout = nn.Dropout(shape.dropout)

    def encode(self, source: Tensor, mask: Tensor, weights: Tensor | None) -> tuple[Memory, LstmState]:
        values = self.encoder(self.dropout(self.words(self._known(source))), mask)
        hidden = self.shape.hidden
        last = values[torch.arange(len(values), device=mask.device), mask.sum(1) - 1]
        first, cell = self.bridge(torch.cat([last[:, :hidden], values[:, 0, hidden:]], dim=-1))[None].chunk(2, dim=-1)
        # Equation 17: multiplying attention by p and normalising is adding log p to its scores.
        bias = torch.zeros_like(mask, dtype=torch.float32) if weights is None else weights.clamp(min=LEAST_WEIGHT).log()
        return Memory(values, self.attend_source(values), masked(bias, mask)), (first.tanh(), cell.contiguous())

    def recur(self, tokens: Tensor, words_left: Tensor, state: LstmState) -> tuple[Tensor, Tensor, LstmState]:
        """Equation 18. Returns the decoder's inputs and states, (batch, steps, ...), and its last state."""
        inputs = torch.cat([self.dropout(self.words(self._known(tokens))), self.countdown(words_left)], dim=-1)
        states, state = self.decoder(inputs, state)
        return inputs, states, state

    def read(self, memory: Memory, inputs: Tensor, states: Tensor, coverage: Tensor | None = None) -> Reading:
        log_attention = self.log_attention(memory, self.attend_state(states), coverage)
        return Reading(log_attention, *self.features_and_gate(inputs, states, log_attention.exp() @ memory.values))

    def features_and_gate(self, inputs: Tensor, states: Tensor, contexts: Tensor) -> tuple[Tensor, Tensor]:
        read = torch.cat([states, contexts], dim=-1)
        gate = self.gate(torch.cat([read, inputs], dim=-1)).squeeze(-1).float()
        return self.project(self.dropout(read)), gate

    def make_batch(self, examples: Sequence[Example]) -> Batch:
        sources, targets = [], []
        for example in examples:
            numbers = self.vocabulary.extended(example["source"])
            sources.append([numbers[word] for word in example["source"]])
            known = self.vocabulary.ids(example["target"])
            targets.append([*map(numbers.get, example["target"], known), END])
        return {
            "source": pad(sources),
            "source_mask": real_positions(sources),
            "target": pad(targets),
            "target_mask": real_positions(targets),
            "words_left": pad([[e["words"] - count for count in e["words_written"]] for e in examples]),
        }

    def forward(self, batch: Batch) -> tuple[Tensor, Tensor]:
        source, target, real = batch["source"], batch["target"], batch["target_mask"]
        memory, state = self.encode(source, batch["source_mask"], batch.get("weights"))
        inputs, states, _ = self.recur(F.pad(target[:, :-1], (1, 0), value=START), batch["words_left"], state)
        coverage = self._coverage(memory, states) if self.shape.coverage else None
        reading = self.read(memory, inputs, states, coverage)
        # Equation 14: a word's copy probability is the attention summed over its positions.
        copied = masked(reading.log_attention, source[:, None] == target[:, :, None]).logsumexp(-1)[real]
        wanted = target[real]
        scores = self.output(reading.features[real]).float()  # (real steps, vocabulary)
        generated = -F.cross_entropy(scores, self._known(wanted), reduction="none")
        loss = -mix(reading.gate[real], masked(generated, wanted < len(self.vocabulary)), copied).sum()
        if coverage is not None:
            loss = loss + self.shape.coverage * torch.minimum(reading.log_attention.exp(), coverage)[real].sum()
        return loss, real.sum()

    def _known(self, ids: Tensor) -> Tensor:
        return ids.masked_fill(ids >= len(self.vocabulary), UNKNOWN)

    def log_attention(self, memory: Memory, queries: Tensor, coverage: Tensor | None) -> Tensor:
        """Equations 15 to 17. `coverage` (batch, steps, source) is the attention paid before each step."""
        # tanh(x) = 2σ(2x) − 1, and the softmax ignores the −1. torch's σ is several times faster than its tanh.
        keys, queries, vector = 2 * memory.keys, 2 * queries, 2 * self.attention_vector
        rows = len(keys) if keys.is_cuda else max(1, CPU_ATTENTION_ELEMENTS // (keys[0].numel() * queries.shape[1]))
        covered = [None] * len(keys) if coverage is None else coverage.split(rows)
        scores = []
        for some_keys, some_queries, paid in zip(keys.split(rows), queries.split(rows), covered, strict=False):
            terms = some_keys[:, None] + some_queries[:, :, None]  # (rows, steps, source, attention)
            if paid is not None:
                terms = terms + paid[..., None] * (2 * self.attend_coverage)
            scores.append(terms.sigmoid_() @ vector)
        return (torch.cat(scores) + memory.bias[:, None]).log_softmax(-1)

    def _coverage(self, memory: Memory, states: Tensor) -> Tensor:
        """Each step's attention depends on the steps before it, so they cannot be taken at once."""
        paid = [torch.zeros_like(memory.bias)[:, None]]
        for query in self.attend_state(states[:, :-1]).split(1, dim=1):
            paid.append(paid[-1] + self.log_attention(memory, query, paid[-1]).exp())
        return torch.cat(paid, dim=1)


def mix(gate: Tensor, generated: Tensor, copied: Tensor) -> Tensor:
    """The gate's mixture of two log-probabilities, in log space."""
    return torch.logaddexp(F.logsigmoid(gate) + generated, F.logsigmoid(-gate) + copied)
