"""One encoder pass and one decoder step, for BART and PEGASUS alike, on any device."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ray_summ.decoding.kernels import Kernels
from ray_summ.decoding.step_weights import StepWeights
from ray_summ.models.generator import Move, SearchSettings, Source
from ray_summ.models.subwords import Subwords
from ray_summ.records import Document, Span


@dataclass
class State:
    cache: Any
    words: int  # that it aims at, or 0
    position: int = 0


class TransformerGenerator:
    def __init__(
        self, weights: StepWeights, settings: SearchSettings, kernels: Kernels, joins_turns: bool = False
    ) -> None:
        self.weights, self.settings, self.kernels, self.attention = weights, settings, kernels, kernels.attention
        self.capacity, self.max_positions = kernels.capacity, len(weights.decoder.positions)
        self.usual_words: int | None = None
        self.counts_down, self.takes_weights = weights.countdown is not None, weights.takes_weights
        marks_turns = weights.speakers is not None
        self.subwords = Subwords(weights.tokenization, weights.window, marks_turns, joins_turns=joins_turns)

    def read(self, document: Document, weights: Sequence[Span] | None = None) -> Source:
        return self.subwords.read(document, weights)

    def opening(self, text: str) -> list[int]:
        return self.subwords.opening(text)

    def encode(self, source: Source, words: int | None) -> State:
        inputs = torch.from_numpy(np.array([source.tokens, source.speakers]).T)
        hidden, projections = self.attention.run_encoder(self._encode, inputs), self.weights.source_projections
        projected = (project(hidden).unflatten(1, (2, self.weights.decoder.heads, -1)) for project in projections)
        bias = torch.tensor(source.weights).log() if source.weights else None
        return State(self.attention.admit(projected, len(projections), bias), words or 0)

    def advance(self, moves: Sequence[Move]) -> Tensor:
        rows = [(*row, m.state.position, m.state.words) for m in moves for row in zip(m.tokens, m.words, strict=True)]
        for move in moves:
            move.state.position += 1
        caches, parents = [move.state.cache for move in moves], [move.parents for move in moves]
        hidden = self.attention.run_decoder(self._decode, torch.from_numpy(np.array(rows)), caches, parents)
        return self.weights.vocabulary(hidden).log_softmax(-1, dtype=torch.float32)

    def release(self, state: State) -> None:
        self.attention.release(state.cache)

    def free_memory(self) -> None:
        self.attention.free_memory()

    def _encode(self, inputs: Tensor) -> Tensor:
        (tokens, speakers), stack = inputs.T, self.weights.encoder
        hidden = self._embed(tokens.clamp(min=0))  # (tokens, width)
        if self.weights.speakers is not None:
            hidden = self.weights.speakers(hidden, tokens, speakers)
        return stack.encode(hidden + stack.positions[: len(tokens)], self.attention.within_source)

    def _decode(self, inputs: Tensor) -> Tensor:
        tokens, written, positions, words = inputs.T
        weights, stack, attention = self.weights, self.weights.decoder, self.attention
        hidden = self._embed(tokens) + stack.positions[positions]  # (rows, width)
        if weights.countdown is not None:
            hidden += weights.countdown.vectors(words, written)
        hidden = stack.enter(hidden)
        for layer, cross_attention in enumerate(weights.cross_attention):
            to_summary, to_source = partial(attention.to_summary, layer), partial(attention.to_source, layer)
            hidden = stack.self_attention[layer](hidden, to_summary, (3, stack.heads, -1))
            hidden = cross_attention(hidden, to_source, (stack.heads, -1))
            hidden = stack.feed_forward[layer](hidden, stack.activate)
        return stack.leave(hidden)

    def _embed(self, tokens: Tensor) -> Tensor:
        return self.weights.words[tokens].to(self.kernels.dtype) * self.weights.embedding_scale
