"""CUDA graphs. A pass is hundreds of small kernels, and launching each from Python takes longer than running it."""

import threading
from collections.abc import Callable, Hashable
from typing import NamedTuple

import torch
from torch import Tensor

MOST_RECORDINGS = 256
_recording = threading.Lock()  # starting one waits for the whole device, which would break another


class Recording(NamedTuple):
    replay: Callable[[], None]
    output: Tensor


Recorder = Callable[[Callable[[], Tensor]], Recording]


class CudaGraphs:
    """A recorder whose graphs share their working memory."""

    def __init__(self, device: torch.device) -> None:
        self.device, self.stream, self.pool = device, torch.cuda.Stream(device), torch.cuda.graph_pool_handle()

    def __call__(self, function: Callable[[], Tensor]) -> Recording:
        graph = torch.cuda.CUDAGraph()
        with _recording, torch.cuda.device(self.device):
            self.stream.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(self.stream):
                function()  # libraries set themselves up on a first call, which cannot be recorded
            torch.cuda.current_stream().wait_stream(self.stream)
            # A selector may be using the device in another thread.
            with torch.cuda.graph(graph, self.pool, self.stream, capture_error_mode="thread_local"):
                output = function()
        return Recording(graph.replay, output)


class Replays:
    def __init__(self, device: torch.device, new_recorder: Callable[[torch.device], Recorder]) -> None:
        self.device, self.new_recorder = device, new_recorder
        self.recorder: Recorder | None = None
        self.known: dict[Hashable, tuple[list[Tensor], Recording]] = {}

    def run(self, key: Hashable, function: Callable[..., Tensor], *inputs: Tensor) -> Tensor:
        """`function(*inputs)` on the device. The next call may overwrite the result.

        For one key, it must run the same operations on the same tensors, and running it twice must do no harm.
        """
        if key in self.known:
            fixed, recording = self.known[key]
            for target, given in zip(fixed, inputs, strict=True):
                target.copy_(given, non_blocking=True)
        else:
            if len(self.known) == MOST_RECORDINGS:
                self.forget()
            # A pool of memory dies with its last graph, and cannot be used again.
            self.recorder = self.recorder if self.recorder and self.known else self.new_recorder(self.device)
            fixed = [given.to(self.device, copy=True) for given in inputs]
            recording = self.recorder(lambda: function(*fixed))
            self.known[key] = fixed, recording
        recording.replay()
        return recording.output

    def forget(self) -> None:
        """For when a tensor that the recordings use is replaced."""
        self.known.clear()
