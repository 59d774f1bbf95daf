"""One encoder pass and one decoder step, for BART and PEGASUS alike, on any device."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ray_summ.decoding.attention import Attention
from ray_summ.decoding.calibration import typical_inputs
from ray_summ.decoding.converted import ConvertedWeights, Weights
from ray_summ.decoding.products import Linear, Product
from ray_summ.models.generator import Move, SearchSettings, Source
from ray_summ.models.transformer import Transformer
from ray_summ.records import Document, Span


@dataclass(frozen=True)
class Kernels:
    """What differs between devices and presets."""

    device: torch.device
    dtype: torch.dtype  # of the hidden states
    embedding_dtype: torch.dtype
    product: Product
    attention: Attention
    capacity: int
    in_int8: bool = False  # such products want typical inputs, and are worth storing


@dataclass(frozen=True)
class Block:
    """A residual branch: project in, mix, project out."""

    norm: Linear
    into: Linear
    out: Linear


@dataclass(frozen=True)
class Stack:
    positions: Tensor  # (positions, width)
    norm: Linear  # BART's follows the embeddings; PEGASUS's follows the last layer
    heads: int
    self_attention: list[Block]
    feed_forward: list[Block]


@dataclass
class State:
    cache: Any
    words: int  # that it aims at, or 0
    position: int = 0


class TransformerGenerator:
    """Holds its own copy of the weights, so the `Transformer` can be dropped."""

    @torch.no_grad()
    def __init__(
        self, model: Transformer, settings: SearchSettings, kernels: Kernels, revision: str | None = None
    ) -> None:
        """`revision` names weights that never change, under which their conversion is stored."""
        self.settings, self.kernels, self.attention = settings, kernels, kernels.attention
        self.capacity = kernels.capacity
        self.usual_words: int | None = None
        self.counts_down, self.takes_weights = model.countdown is not None, model.takes_weights
        self.countdown = copy.deepcopy(model.countdown).to(kernels.device) if model.countdown else None
        self.max_positions = model.config.max_position_embeddings
        self.subwords = model.subwords()
        self.norm_first = model.is_pegasus
        self.scale = model.embedding_scale
        network = model.network
        self._converted = ConvertedWeights(revision) if kernels.in_int8 else None
        self._typical = (
            typical_inputs(model, self.subwords) if self._converted and not self._converted.was_stored else {}
        )
        encoder, decoder = network.get_encoder(), network.get_decoder()
        self.activation = encoder.layers[0].activation_fn
        self.words = network.get_input_embeddings().weight.to(kernels.device, kernels.embedding_dtype, copy=True)
        self.speakers = copy.deepcopy(model.speakers).to(kernels.device) if model.speakers else None
        self.encoder, self.decoder = self._stack(encoder), self._stack(decoder)
        crossing = [(layer.encoder_attn, layer.encoder_attn_layer_norm) for layer in decoder.layers]
        self.cross_attention = [self._attention_block(attention, norm) for attention, norm in crossing]
        self.source_projections = [self._linear(attention.k_proj, attention.v_proj) for attention, _ in crossing]
        head = network.lm_head
        self.vocabulary = self._product(lambda: (head.weight, network.final_logits_bias[0], self._typical.get(head)))
        if self._converted:
            self._converted.store()
        del self._typical, self._converted

    def read(self, document: Document, weights: Sequence[Span] | None = None) -> Source:
        return self.subwords.read(document, weights)

    def opening(self, text: str) -> list[int]:
        return self.subwords.opening(text)

    def encode(self, source: Source, words: int | None) -> State:
        tokens, speakers = torch.tensor([source.tokens, source.speakers], device=self.kernels.device)
        hidden = self._embed(tokens.clamp(min=0))  # (tokens, width)
        if self.speakers is not None:
            hidden = self.speakers(hidden, tokens, speakers)
        stack = self.encoder
        hidden = self._enter(stack, hidden + stack.positions[: len(tokens)])
        for attention, feed_forward in zip(stack.self_attention, stack.feed_forward, strict=True):
            hidden = self._branch(attention, hidden, self.attention.within_source, (3, stack.heads, -1))
            hidden = self._branch(feed_forward, hidden, self.activation)
        hidden = self._leave(stack, hidden)
        shape = (2, self.decoder.heads, -1)
        projected = (project(hidden).unflatten(1, shape) for project in self.source_projections)
        bias = torch.tensor(source.weights, device=self.kernels.device).log() if source.weights else None
        return State(self.attention.admit(projected, len(self.source_projections), bias), words or 0)

    def advance(self, moves: Sequence[Move]) -> Tensor:
        rows = [(*row, m.state.position, m.state.words) for m in moves for row in zip(m.tokens, m.words, strict=True)]
        tokens, written, positions, words = torch.tensor(rows, device=self.kernels.device).T
        for move in moves:
            move.state.position += 1
        stack, attention = self.decoder, self.attention
        attention.begin_step([move.state.cache for move in moves], [move.parents for move in moves])
        hidden = self._embed(tokens) + stack.positions[positions]  # (rows, width)
        if self.countdown is not None:
            hidden += self.countdown.vectors(words, written)
        hidden = self._enter(stack, hidden)
        for layer, cross_attention in enumerate(self.cross_attention):
            to_summary, to_source = partial(attention.to_summary, layer), partial(attention.to_source, layer)
            hidden = self._branch(stack.self_attention[layer], hidden, to_summary, (3, stack.heads, -1))
            hidden = self._branch(cross_attention, hidden, to_source, (stack.heads, -1))
            hidden = self._branch(stack.feed_forward[layer], hidden, self.activation)
        return self.vocabulary(self._leave(stack, hidden)).log_softmax(-1, dtype=torch.float32)

    def release(self, state: State) -> None:
        self.attention.release(state.cache)

    def _embed(self, tokens: Tensor) -> Tensor:
        return self.words[tokens].to(self.kernels.dtype) * self.scale

    def _enter(self, stack: Stack, hidden: Tensor) -> Tensor:
        return hidden if self.norm_first else stack.norm(hidden)

    def _leave(self, stack: Stack, hidden: Tensor) -> Tensor:
        return stack.norm(hidden) if self.norm_first else hidden

    def _branch(
        self, block: Block, hidden: Tensor, mix: Callable[[Tensor], Tensor], shape: tuple[int, ...] = (-1,)
    ) -> Tensor:
        inner = block.into(block.norm(hidden) if self.norm_first else hidden).view(len(hidden), *shape)
        hidden = block.out(mix(inner)).add_(hidden)
        return hidden if self.norm_first else block.norm(hidden)

    def _stack(self, module: Any) -> Stack:
        positions = module.embed_positions
        return Stack(
            positions=self._own(positions.weight[getattr(positions, "offset", 0) :]),
            norm=self._norm(module.layer_norm if self.norm_first else module.layernorm_embedding),
            heads=module.layers[0].self_attn.num_heads,
            self_attention=[
                self._attention_block(own := layer.self_attn, layer.self_attn_layer_norm, own.k_proj, own.v_proj)
                for layer in module.layers
            ],
            feed_forward=[
                Block(self._norm(layer.final_layer_norm), self._linear(layer.fc1), self._linear(layer.fc2))
                for layer in module.layers
            ],
        )

    def _attention_block(self, attention: Any, norm: nn.LayerNorm, *beside_queries: nn.Linear) -> Block:
        into = self._linear(attention.q_proj, *beside_queries, first_scale=attention.scaling)
        return Block(self._norm(norm), into, self._linear(attention.out_proj))

    def _linear(self, *parts: nn.Linear, first_scale: float = 1.0) -> Linear:
        def joined() -> tuple[Tensor, Tensor, Tensor | None]:
            weight, bias = torch.cat([part.weight for part in parts]), torch.cat([part.bias for part in parts])
            weight[: parts[0].out_features] *= first_scale
            bias[: parts[0].out_features] *= first_scale
            return weight, bias, self._typical.get(parts[0])

        return self._product(joined)

    def _product(self, weights: Weights) -> Linear:
        return self._converted.next_product(weights) if self._converted else self.kernels.product(*weights())

    def _norm(self, norm: nn.LayerNorm) -> Linear:
        weight, bias, epsilon = self._own(norm.weight), self._own(norm.bias), norm.eps
        return lambda hidden: F.layer_norm(hidden, weight.shape, weight, bias, epsilon)

    def _own(self, weight: Tensor) -> Tensor:
        return weight.to(self.kernels.device, self.kernels.dtype, copy=True)
