"""The kernels for a device and a preset."""

from typing import Any

import torch

from ray_summ.decoding.attention import Attention
from ray_summ.decoding.products import cpu_product, dense_product, int8_product
from ray_summ.decoding.ragged_attention import RaggedAttention
from ray_summ.decoding.slot_attention import SlotAttention
from ray_summ.decoding.transformer_step import Kernels
from ray_summ.models.hardware import has_fast_bfloat16

CPU_REQUESTS = 12  # enough rows for the products, and few enough caches for a worker of 1.5 GB
MAX_GPU_REQUESTS = 128
GPU_CACHE_SHARE = 0.3  # of free memory; a cache is copied when it grows


def choose_kernels(config: Any, device: torch.device, exact: bool) -> Kernels:
    low = torch.bfloat16 if not exact and has_fast_bfloat16(device) else torch.float32
    if device.type == "cpu":
        embedding = torch.float32 if exact else torch.bfloat16
        product = cpu_product(quantized=not exact)
        attention: Attention = RaggedAttention()
        if product is int8_product and config.d_model // config.decoder_attention_heads % 4 == 0:
            from ray_summ.decoding.compiled_attention import CompiledAttention  # numba takes a moment to import

            attention = CompiledAttention(low == torch.bfloat16)
        return Kernels(
            device, torch.float32, embedding, product, attention, CPU_REQUESTS, in_int8=product is int8_product
        )
    slot_bytes = config.decoder_layers * 2 * (config.max_position_embeddings + 256) * config.d_model * low.itemsize
    slots = int(GPU_CACHE_SHARE * torch.cuda.mem_get_info(device)[0] / slot_bytes)
    return slot_kernels(config, device, low, max(1, min(slots, MAX_GPU_REQUESTS)))


def slot_kernels(config: Any, device: torch.device, dtype: torch.dtype, slots: int) -> Kernels:
    heads, like = config.decoder_attention_heads, torch.empty(0, device=device, dtype=dtype)
    attention = SlotAttention(slots, config.decoder_layers, heads, config.d_model // heads, like)
    return Kernels(device, dtype, dtype, dense_product(device, dtype), attention, slots)
