"""From transformers' modules to the layers that our own kernels run. They are copies, so the modules can be dropped."""

import copy
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import Tensor, nn
from transformers.activations import ACT2FN

from ray_summ.decoding.int8 import calibration
from ray_summ.decoding.kernels import Kernels
from ray_summ.decoding.products import Linear
from ray_summ.decoding.step_weights import Block, Mix, Norm, Stack, StepWeights
from ray_summ.models.scorers import ScoringModel
from ray_summ.models.subwords import Tokenization
from ray_summ.models.transformer import Transformer, positions_of


@dataclass(frozen=True)
class Converter:
    kernels: Kernels
    typical: dict[nn.Module, Tensor]
    norm_first: bool = False

    def own(self, weight: Tensor, dtype: torch.dtype | None = None) -> Tensor:
        return weight.to(self.kernels.device, dtype or self.kernels.dtype, copy=True)

    def norm(self, module: nn.LayerNorm) -> Norm:
        return Norm(self.own(module.weight), self.own(module.bias), module.eps)

    def linear(self, *parts: nn.Linear, first_scale: float = 1.0) -> Linear:
        weight, bias = torch.cat([part.weight for part in parts]), torch.cat([part.bias for part in parts])
        weight[: parts[0].out_features] *= first_scale
        bias[: parts[0].out_features] *= first_scale
        return self.kernels.product(weight, bias, self.typical.get(parts[0]))

    def activation(self, name: str) -> Mix:
        return self.kernels.activations.get(name) or ACT2FN[name]

    def block(self, norm: nn.LayerNorm, out: nn.Linear, *into: nn.Linear, first_scale: float = 1.0) -> Block:
        return Block(self.norm(norm), self.norm_first, self.linear(*into, first_scale=first_scale), self.linear(out))


@torch.no_grad()
def convert(model: Transformer, kernels: Kernels) -> StepWeights:
    network = model.network
    make = Converter(kernels, calibration.for_generator(model) if kernels.in_int8 else {}, model.is_pegasus)

    def attention(module: Any, norm: nn.LayerNorm, *beside_queries: nn.Linear) -> Block:
        return make.block(norm, module.out_proj, module.q_proj, *beside_queries, first_scale=module.scaling)

    def stack(module: Any) -> Stack:
        layers = module.layers
        return Stack(
            positions=make.own(positions_of(module)),
            norm=make.norm(module.layer_norm if model.is_pegasus else module.layernorm_embedding),
            heads=layers[0].self_attn.num_heads,
            self_attention=[
                attention(own := layer.self_attn, layer.self_attn_layer_norm, own.k_proj, own.v_proj)
                for layer in layers
            ],
            feed_forward=[make.block(layer.final_layer_norm, layer.fc2, layer.fc1) for layer in layers],
            activate=make.activation(model.config.activation_function),
        )

    head, layers = network.lm_head, network.get_decoder().layers
    return StepWeights(
        tokenization=Tokenization.of(model.tokenizer),
        window=model.window,
        words=make.own(network.get_input_embeddings().weight, kernels.embedding_dtype),
        embedding_scale=model.embedding_scale,
        encoder=stack(network.get_encoder()),
        decoder=stack(network.get_decoder()),
        cross_attention=[attention(layer.encoder_attn, layer.encoder_attn_layer_norm) for layer in layers],
        source_projections=[make.linear(layer.encoder_attn.k_proj, layer.encoder_attn.v_proj) for layer in layers],
        vocabulary=kernels.product(head.weight, network.final_logits_bias[0], make.typical.get(head)),
        speakers=copy.deepcopy(model.speakers).to(kernels.device) if model.speakers else None,
        countdown=copy.deepcopy(model.countdown).to(kernels.device) if model.countdown else None,
        takes_weights=model.takes_weights,
    )


@torch.no_grad()
def convert_bert(model: ScoringModel, kernels: Kernels) -> ScoringModel:
    from ray_summ.decoding.int8.bert import Bert

    network: Any = model.network
    bert, make = network.module.base_model, Converter(kernels, calibration.for_selector(model, network.module))
    embeddings, layers = bert.embeddings, bert.encoder.layer

    def attention(own: Any, after: Any) -> Block:
        scale = own.attention_head_size**-0.5
        return make.block(after.LayerNorm, after.dense, own.query, own.key, own.value, first_scale=scale)

    encoder = Stack(
        positions=make.own(embeddings.position_embeddings.weight),
        norm=make.norm(embeddings.LayerNorm),
        heads=bert.config.num_attention_heads,
        self_attention=[attention(layer.attention.self, layer.attention.output) for layer in layers],
        feed_forward=[make.block(one.output.LayerNorm, one.output.dense, one.intermediate.dense) for one in layers],
        activate=make.activation(bert.config.hidden_act),
    )
    head = [bert.pooler.dense, network.module.classifier] if model.reads_pairs else []
    converted = Bert(
        words=make.own(embeddings.word_embeddings.weight, kernels.embedding_dtype),
        types=make.own(embeddings.token_type_embeddings.weight[: None if network.takes_types else 1]),
        encoder=encoder,
        head=[(make.own(part.weight), make.own(part.bias)) for part in head],
    )
    return replace(model, network=converted)
