"""The pointer-generator as a generator: attention a request at a time, the vocabulary for all rows at once."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional as F

from ray_summ.decoding.products import Product
from ray_summ.errors import RowError
from ray_summ.models import MAX_LENGTH
from ray_summ.models.generator import Move, SearchSettings, Source
from ray_summ.models.pointer.generator import Memory, PointerGenerator, mix
from ray_summ.models.pointer.spelling import Speller
from ray_summ.models.pointer.vocabulary import END, PAD, START, UNKNOWN
from ray_summ.models.weights import weights_at
from ray_summ.records import Document, Span
from ray_summ.text.scripts import foreign_script
from ray_summ.text.tokens import tokenize

CAPACITY = 24
BLOCK = 32  # a multiple of what any processor's vectors hold
UNSPLIT = 2**15  # torch divides more elements than this among threads, at points that change the rounding


@dataclass
class State:
    memory: Memory
    recurrent: Tensor  # (rows, 2, decoder_hidden)
    coverage: Tensor | None  # (1, rows, source)
    types: Tensor  # the source's distinct ids, then PAD
    places: int  # of those, in whole blocks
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
        places, padded = len(types) + -len(types) % BLOCK, F.pad(types, (0, self.model.shape.window + BLOCK), value=PAD)
        words = words or self.model.shape.usual_words
        return State(memory, torch.cat(recurrent).transpose(0, 1), coverage, padded, places, type_at, width, words)

    def advance(self, moves: Sequence[Move]) -> Tensor:
        rows = [
            (token, m.state.words - written) for m in moves for token, written in zip(m.tokens, m.words, strict=True)
        ]
        before = torch.stack([move.state.recurrent[parent] for move in moves for parent in move.parents])
        inputs, recurrent, queries = _in_blocks(self._recur, torch.tensor(rows, device=self.device), before)
        counts, places = [len(move.tokens) for move in moves], max(move.state.places for move in moves)
        types = torch.cat([m.state.types[:places].expand(len(m.tokens), -1) for m in moves])
        copied, contexts = torch.zeros_like(types, dtype=torch.float32), []
        for move, own, asked, shares in zip(
            moves, *(t.split(counts) for t in (recurrent, queries, copied)), strict=True
        ):
            state: State = move.state
            coverage = None if state.coverage is None else state.coverage[:, move.parents]
            # The beams share one source, so they take the place of a training example's steps.
            attention = self.model.log_attention(state.memory, asked[None], coverage)[0].exp()
            state.recurrent, state.coverage = own, None if coverage is None else coverage + attention
            shares.index_add_(1, state.type_at, attention)
            contexts.append(attention @ state.memory.values[0])
        features, gate = _in_blocks(self.model.features_and_gate, inputs, recurrent[:, 0], torch.cat(contexts))
        generated = self.score_vocabulary(features).log_softmax(-1)
        beyond = max(move.state.width for move in moves) - generated.shape[1]
        scores = F.pad(generated, (0, beyond), value=float("-inf"))  # (rows, extended vocabulary)
        parts = (t.split(max(1, UNSPLIT // places)) for t in (gate[:, None], scores.gather(1, types), copied.log()))
        mixed = torch.cat(list(map(mix, *parts)))
        return scores.add_(F.logsigmoid(gate[:, None])).scatter_(1, types, mixed)

    def release(self, state: State) -> None:
        """Its tensors go with it."""

    def free_memory(self) -> None:
        """It keeps none for requests."""

    def _recur(self, rows: Tensor, before: Tensor) -> tuple[Tensor, ...]:
        hidden, cell = before.transpose(0, 1).contiguous().split(1)
        inputs, states, after = self.model.recur(rows[:, :1], rows[:, 1:], (hidden, cell))
        return inputs[:, 0], torch.cat(after).transpose(0, 1), self.model.attend_state(states[:, 0])


def _in_blocks(function: Callable[..., tuple[Tensor, ...]], *tensors: Tensor) -> list[Tensor]:
    """`function` of some rows. It always gets as many, so that their rounding does not depend on the batch."""
    rows = len(tensors[0])
    blocks = (torch.cat([t, t.new_zeros(-rows % BLOCK, *t.shape[1:])]).split(BLOCK) for t in tensors)
    return [torch.cat(parts)[:rows] for parts in zip(*map(function, *blocks), strict=True)]
