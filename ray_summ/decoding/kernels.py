"""The kernels for a device and a preset."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import torch
from torch.nn import functional as F

from ray_summ.decoding.attention import Attention
from ray_summ.decoding.products import Linear, Product, dense_product, float32_product
from ray_summ.decoding.ragged_attention import RaggedAttention
from ray_summ.decoding.replays import CudaGraphs, Recorder, Replays
from ray_summ.decoding.slot_attention import SlotAttention
from ray_summ.models.hardware import has_fast_bfloat16

CPU_REQUESTS = 12  # enough rows for the products, and few enough caches for a worker of 1.5 GB
MAX_GPU_REQUESTS = 128
GPU_CACHE_SHARE = 0.3  # of free memory; a cache is copied when it grows
Config = dict[str, Any]


@dataclass(frozen=True)
class Kernels:
    device: torch.device
    dtype: torch.dtype  # of the hidden states
    embedding_dtype: torch.dtype
    product: Product
    attention: Attention
    capacity: int
    in_int8: bool = False  # such products want typical inputs, and are worth storing
    activations: dict[str, Linear] = field(default_factory=dict)  # in place of transformers' own


def choose_kernels(config: Config, device: torch.device, exact: bool) -> Kernels:
    if device.type == "cpu":
        in_float32 = Kernels(device, torch.float32, torch.float32, float32_product(), RaggedAttention(), CPU_REQUESTS)
        depths = [config["d_model"] // config[f"{stack}_attention_heads"] for stack in ("encoder", "decoder")]
        sizes = [*depths, config["encoder_ffn_dim"], config["decoder_ffn_dim"]]
        return in_float32 if exact else _int8_kernels(sizes) or in_float32
    low = torch.bfloat16 if not exact and has_fast_bfloat16(device) else torch.float32
    places = config["max_position_embeddings"] + 256
    slot_bytes = config["decoder_layers"] * 2 * places * config["d_model"] * low.itemsize
    slots = int(GPU_CACHE_SHARE * torch.cuda.mem_get_info(device)[0] / slot_bytes)
    return slot_kernels(config, device, low, max(1, min(slots, MAX_GPU_REQUESTS)))


def slot_kernels(
    config: Config,
    device: torch.device,
    dtype: torch.dtype,
    slots: int,
    new_recorder: Callable[[torch.device], Recorder] = CudaGraphs,
) -> Kernels:
    heads = config["decoder_attention_heads"]
    like = torch.empty(config["decoder_layers"], 2, 0, heads, 0, config["d_model"] // heads, device=device, dtype=dtype)
    attention = SlotAttention(
        slots, config["max_position_embeddings"], like, *(Replays(device, new_recorder(device)) for _ in range(2))
    )
    return Kernels(device, dtype, dtype, dense_product(device, dtype), attention, slots)


def selector_kernels(config: Config, device: torch.device, exact: bool) -> Kernels | None:
    """None where transformers runs it."""
    is_bert = config.get("model_type") == "bert" and config.get("position_embedding_type", "absolute") == "absolute"
    if exact or device.type != "cpu" or not is_bert:
        return None
    return _int8_kernels([config["hidden_size"] // config["num_attention_heads"], config["intermediate_size"]])


def _int8_kernels(sizes: list[int]) -> Kernels | None:
    from ray_summ.decoding.int8 import attention, lanes, product, tile  # numba takes a moment to import

    if not tile.IS_SUPPORTED or any(size % lanes.LANES for size in sizes):
        return None
    cpu, own = torch.device("cpu"), attention.Int8Attention()
    activations: dict[str, Linear] = {"gelu": product.gelu, "relu": F.relu}
    return Kernels(cpu, torch.float32, torch.bfloat16, product.Int8, own, CPU_REQUESTS, True, activations)
