"""A checkpoint's weights in int8, kept on disk, since converting them takes most of the time that loading does."""

import hashlib
import os
import zlib
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import Tensor

from ray_summ.decoding.products import Int8, quantize, weight_levels
from ray_summ.errors import UserError
from ray_summ.storage import Location

CONVERSION = 1  # raise it when quantization, calibration or the order of the products changes
FILES_KEPT = 3
CHECKSUM = "checksum"
Weights = Callable[[], tuple[Tensor, Tensor, Tensor | None]]


class ConvertedWeights:
    """The products in the order in which they are made. With no `revision`, nothing is stored."""

    def __init__(self, revision: str | None) -> None:
        self.file: Path | None = None
        self.products: dict[int, dict[str, Tensor]] = defaultdict(dict)
        self.made = 0
        with suppress(OSError, RuntimeError, SafetensorError):  # absent or damaged, so it is made again
            if revision:
                name = hashlib.sha256(f"{CONVERSION} {weight_levels()} {revision}".encode()).hexdigest()[:32]
                self.file = Path(
                    os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "ray-summ", f"{name}.safetensors"
                )
                tensors = load_file(self.file)
                if tensors.pop(CHECKSUM, None) == _checksum(tensors):
                    for key, tensor in tensors.items():
                        number, _, part = key.partition(".")
                        self.products[int(number)][part] = tensor
        self.was_stored = bool(self.products)

    def next_product(self, weights: Weights) -> Int8:
        quantized = self.products[self.made] if self.was_stored else quantize(*weights())
        if self.file:
            self.products[self.made] = quantized
        self.made += 1
        return Int8(quantized)

    def store(self) -> None:
        if self.file is None:
            return
        with suppress(OSError, UserError):  # a read-only or full disk only costs time
            if not self.was_stored:
                tensors = {
                    f"{n}.{part}": tensor for n, parts in self.products.items() for part, tensor in parts.items()
                }
                self.file.parent.mkdir(parents=True, exist_ok=True)
                Location.of(self.file).write_bytes(save(tensors | {CHECKSUM: _checksum(tensors)}))
            self.file.touch()
            for old in sorted(self.file.parent.glob("*.safetensors"), key=os.path.getmtime)[:-FILES_KEPT]:
                old.unlink()


def _checksum(tensors: dict[str, Tensor]) -> Tensor:
    return torch.tensor(sum(zlib.crc32(tensor.numpy().data) for tensor in tensors.values()))
