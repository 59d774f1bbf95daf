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


Recorder = Callable[[Callable[[], Tensor], bool], Recording]  # it is told whether no other recording is alive


class CudaGraphs:
    """A recorder whose graphs share their working memory, and must all be dropped when one is.

    Dropping a graph frees the workspace that cuBLAS has for its stream.
    """

    def __init__(self, device: torch.device) -> None:
        self.device, self.stream = device, torch.cuda.Stream(device)

    def __call__(self, function: Callable[[], Tensor], is_first: bool) -> Recording:
        if is_first:  # a pool dies with its last graph
            self.pool = torch.cuda.graph_pool_handle()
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
    def __init__(self, device: torch.device, record: Recorder) -> None:
        self.device, self.record = device, record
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
            known, self.known = self.known if len(self.known) < MOST_RECORDINGS else {}, {}  # none outlives a failure
            fixed = [given.to(self.device, copy=True) for given in inputs]
            recording = self.record(lambda: function(*fixed), not known)
            self.known = known | {key: (fixed, recording)}
        recording.replay()
        return recording.output

    def forget(self) -> None:
        """For when a tensor that the recordings use is replaced."""
        self.known.clear()
