"""What this machine computes with."""

import ctypes
import math
import mmap
import os
import platform
from contextlib import suppress
from functools import cache

import torch

M_TRIM_THRESHOLD, M_MMAP_MAX = -1, -4


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def has_fast_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    # The second test respects a limit set by ONEDNN_MAX_CPU_ISA.
    return torch.cpu._is_avx512_bf16_supported() and torch.ops.mkldnn._is_mkldnn_bf16_supported()


@cache
def _glibc() -> ctypes.CDLL | None:
    return ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def keep_few_kernels() -> None:
    """oneDNN and torch keep a compiled kernel for each shape, and each source has new shapes. They pin the heap."""
    for name in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(name, "256")


def avoid_attention_plans(device: torch.device) -> None:
    """On recent GPUs torch prefers cuDNN's attention, which stops to plan for each new shape."""
    if device.type == "cuda":
        torch.backends.cuda.enable_cudnn_sdp(False)


def keep_freed_memory() -> None:
    """glibc returns each large tensor to the kernel, and the next one pays a fault for every page."""
    if libc := _glibc():
        libc.malloc_trim(0)
        libc.mallopt(M_MMAP_MAX, 0)
        libc.mallopt(M_TRIM_THRESHOLD, 2**31 - 1)


def unshared_tensor(shape: tuple[int, ...], dtype: torch.dtype) -> torch.Tensor:
    """On pages of its own. In the heap, long-lived blocks of many sizes leave holes as large as themselves."""
    if not _glibc():
        return torch.empty(shape, dtype=dtype)
    pages = mmap.mmap(-1, math.prod(shape) * dtype.itemsize, flags=mmap.MAP_PRIVATE)
    with suppress(OSError):  # a kernel may lack huge pages
        pages.madvise(mmap.MADV_HUGEPAGE)
    return torch.frombuffer(pages, dtype=dtype).view(shape)
