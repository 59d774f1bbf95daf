"""A system in processes of its own, with its model loaded."""

import multiprocessing
import os
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from unittest import mock

import psutil
from systems import Summarize

# The peers are several times as fast when glibc keeps freed memory. ray-summ sees to that by itself.
PEER_ENVIRONMENT = {"MALLOC_MMAP_THRESHOLD_": str(2**32), "MALLOC_TRIM_THRESHOLD_": str(2**33)}
_summarize: Summarize


@dataclass
class System:
    name: str
    make: Callable[[], Summarize]
    processes: int = 1
    environment: dict[str, str] = field(default_factory=dict)
    rates: list[float] = field(default_factory=list)
    summaries: list[str] = field(default_factory=list)
    peak_gigabytes: float = 0
    pools: list[ProcessPoolExecutor] = field(default_factory=list)

    def start(self, warm_up: list[str]) -> None:
        with mock.patch.dict(os.environ, self.environment):
            self.pools = [new_process(_load, self.make) for _ in range(self.processes)]
            for future in [pool.submit(_run, warm_up) for pool in self.pools]:
                future.result()

    def time(self, texts: list[str]) -> None:
        order = sorted(range(len(texts)), key=lambda index: -len(texts[index]))
        shares = [sorted(order[first :: self.processes]) for first in range(self.processes)]
        started = time.perf_counter()
        futures = [pool.submit(_run, [texts[i] for i in share]) for pool, share in zip(self.pools, shares, strict=True)]
        written, peaks = zip(*(future.result() for future in futures), strict=True)
        self.rates.append(len(texts) / (time.perf_counter() - started))
        pairs = (pair for both in zip(shares, written, strict=True) for pair in zip(*both, strict=True))
        self.summaries, self.peak_gigabytes = [summary for _, summary in sorted(pairs)], sum(peaks)
        print(f"{self.name}: {self.rates[-1]:.3f} a second", file=sys.stderr)

    def stop(self) -> None:
        for pool in self.pools:
            pool.shutdown()


def new_process(initializer: Callable | None = None, *arguments: object) -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), initializer, arguments)


def peak_gigabytes() -> float:
    """Of this process, with a page that it shares counted in part. On a GPU, that device's."""
    if (torch := sys.modules.get("torch")) and torch.cuda.is_initialized():
        return torch.cuda.max_memory_reserved() / 1e9
    peak = next(line for line in Path("/proc/self/status").read_text().splitlines() if line.startswith("VmHWM"))
    now = psutil.Process().memory_full_info()
    return (int(peak.split()[1]) * 1024 - (now.rss - now.pss)) / 1e9


def _load(make: Callable[[], Summarize]) -> None:
    global _summarize
    _summarize = make()
    Path("/proc/self/clear_refs").write_text("5")  # so that the peak leaves out loading


def _run(texts: list[str]) -> tuple[list[str], float]:
    return _summarize(texts), peak_gigabytes()
