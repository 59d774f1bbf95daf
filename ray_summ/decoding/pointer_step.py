"""The pointer-generator as a generator: attention a request at a time, the vocabulary for all rows at once."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional as F

from ray_summ.decoding.products import Product
from ray_summ.errors import RowError
from ray_summ.models import MAX_LENGTH
from ray_summ.models.generator import Move, SearchSettings, Source
from ray_summ.models.pointer.generator import LstmState, Memory, PointerGenerator, Reading, mix
from ray_summ.models.pointer.spelling import Speller
from ray_summ.models.pointer.vocabulary import END, PAD, START, UNKNOWN
from ray_summ.models.weights import weights_at
from ray_summ.records import Document, Span
from ray_summ.text.scripts import foreign_script
from ray_summ.text.tokens import tokenize

CAPACITY = 16


@dataclass
class State:
    memory: Memory
    recurrent: LstmState
    coverage: Tensor | None  # (1, rows, source)
    types: Tensor  # the source's distinct ids
    type_at: Tensor  # for each source position, its index in `types`
    width: int  # of the vocabulary with the source's unknown words
    words: int


class PointerStep:
    capacity, max_positions = CAPACITY, MAX_LENGTH
    counts_down = takes_weights = True

    def __init__(self, model: PointerGenerator, product: Product, device: torch.device) -> None:
        self.model, self.device = model.to(device).requires_grad_(False), device
        self.score_vocabulary = product(model.output.weight, model.output.bias, None)
        self.usual_words: int | None = model.shape.usual_words
        self.settings = SearchSettings(START, END, unwritable_tokens=(PAD, UNKNOWN, START), **model.shape.search)

    def read(self, document: Document, weights: Sequence[Span] | None = None) -> Source:
        text, vocabulary = document.text, self.model.vocabulary
        tokens = tokenize(text, self.model.shape.window)
        read = tokens.spans[-1][1]
        script = foreign_script(text[:read])
        if script and not any(form in vocabulary.numbers for form in tokens.forms if foreign_script(form)):
            raise RowError.unknown_script(script)
        numbers = vocabulary.extended(tokens.forms)
        ids = [numbers[form] for form in tokens.forms]
        at_tokens = weights_at([start for start, _ in tokens.spans], weights) if weights else None
        return Source(ids, read / len(text.rstrip()), Speller(text, tokens, ids, vocabulary), weights=at_tokens)

    def opening(self, text: str) -> list[int]:
        return []

    def encode(self, source: Source, words: int | None) -> State:
        ids = torch.tensor([source.tokens], device=self.device)
        weights = torch.tensor([source.weights], device=self.device) if source.weights else None
        memory, recurrent = self.model.encode(ids, torch.ones_like(ids, dtype=torch.bool), weights)
        coverage = torch.zeros_like(memory.bias)[:, None] if self.model.shape.coverage else None
        types, type_at = ids[0].unique(return_inverse=True)
        width = max(len(self.model.vocabulary), max(source.tokens) + 1)
        return State(memory, recurrent, coverage, types, type_at, width, words or self.model.shape.usual_words)

    def advance(self, moves: Sequence[Move]) -> Tensor:
        readings = [self._read(move) for move in moves]
        generated = self.score_vocabulary(torch.cat([reading.features[0] for reading in readings])).log_softmax(-1)
        beyond = max(move.state.width for move in moves) - generated.shape[1]
        scores = F.pad(generated, (0, beyond), value=float("-inf"))  # (rows, extended vocabulary)
        for move, reading, rows in zip(moves, readings, scores.split([len(m.tokens) for m in moves]), strict=True):
            state, gate = move.state, reading.gate[0, :, None]
            copied = rows.new_zeros(len(rows), len(state.types))
            copied.index_add_(1, state.type_at, reading.log_attention[0].exp())
            mixed = mix(gate, rows.index_select(1, state.types), copied.log())
            rows.add_(F.logsigmoid(gate)).index_copy_(1, state.types, mixed)
        return scores

    def release(self, state: State) -> None:
        """Its tensors go with it."""

    def _read(self, move: Move) -> Reading:
        state: State = move.state
        tokens, parents, written = torch.tensor([move.tokens, move.parents, move.words], device=self.device)
        recurrent = state.recurrent[0][:, parents], state.recurrent[1][:, parents]
        inputs, states, state.recurrent = self.model.recur(tokens[:, None], state.words - written[:, None], recurrent)
        coverage = None if state.coverage is None else state.coverage[:, parents]
        # The beams share one source, so they take the place of a training example's steps.
        reading = self.model.read(state.memory, inputs.transpose(0, 1), states.transpose(0, 1), coverage)
        if coverage is not None:
            state.coverage = coverage + reading.log_attention.exp()
        return reading
