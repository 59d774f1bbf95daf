"""From a `Transformer` to the weights of the decoder's own step. They are copies, so the model can be dropped."""

import copy
from typing import Any

import torch
from torch import Tensor, nn

from ray_summ.decoding.int8.calibration import typical_inputs
from ray_summ.decoding.kernels import Kernels
from ray_summ.decoding.products import Linear
from ray_summ.decoding.step_weights import Block, Norm, Stack, StepWeights
from ray_summ.models.subwords import Tokenization
from ray_summ.models.transformer import Transformer


@torch.no_grad()
def convert(model: Transformer, kernels: Kernels) -> StepWeights:
    network, typical = model.network, typical_inputs(model, model.subwords()) if kernels.in_int8 else {}

    def own(weight: Tensor) -> Tensor:
        return weight.to(kernels.device, kernels.dtype, copy=True)

    def norm(module: nn.LayerNorm) -> Norm:
        return Norm(own(module.weight), own(module.bias), module.eps)

    def linear(*parts: nn.Linear, first_scale: float = 1.0) -> Linear:
        weight, bias = torch.cat([part.weight for part in parts]), torch.cat([part.bias for part in parts])
        weight[: parts[0].out_features] *= first_scale
        bias[: parts[0].out_features] *= first_scale
        return kernels.product(weight, bias, typical.get(parts[0]))

    def attention(module: Any, its_norm: nn.LayerNorm, *beside_queries: nn.Linear) -> Block:
        into = linear(module.q_proj, *beside_queries, first_scale=module.scaling)
        return Block(norm(its_norm), into, linear(module.out_proj))

    def stack(module: Any) -> Stack:
        positions, layers = module.embed_positions, module.layers
        return Stack(
            positions=own(positions.weight[getattr(positions, "offset", 0) :]),
            norm=norm(module.layer_norm if model.is_pegasus else module.layernorm_embedding),
            heads=layers[0].self_attn.num_heads,
            self_attention=[
                attention(part := layer.self_attn, layer.self_attn_layer_norm, part.k_proj, part.v_proj)
                for layer in layers
            ],
            feed_forward=[
                Block(norm(layer.final_layer_norm), linear(layer.fc1), linear(layer.fc2)) for layer in layers
            ],
        )

    head, layers = network.lm_head, network.get_decoder().layers
    return StepWeights(
        tokenization=Tokenization.of(model.tokenizer),
        window=model.window,
        words=network.get_input_embeddings().weight.to(kernels.device, kernels.embedding_dtype, copy=True),
        embedding_scale=model.embedding_scale,
        norm_first=model.is_pegasus,
        activation=model.config.activation_function,
        encoder=stack(network.get_encoder()),
        decoder=stack(network.get_decoder()),
        cross_attention=[attention(layer.encoder_attn, layer.encoder_attn_layer_norm) for layer in layers],
        source_projections=[linear(layer.encoder_attn.k_proj, layer.encoder_attn.v_proj) for layer in layers],
        vocabulary=kernels.product(head.weight, network.final_logits_bias[0], typical.get(head)),
        speakers=copy.deepcopy(model.speakers).to(kernels.device) if model.speakers else None,
        countdown=copy.deepcopy(model.countdown).to(kernels.device) if model.countdown else None,
        takes_weights=model.takes_weights,
    )
