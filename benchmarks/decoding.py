"""Times ray-summ beside CTranslate2 int8 and transformers.generate, on the same documents and the same cores.

python benchmarks/decoding.py CORPUS
"""

import argparse
import multiprocessing
import os
import statistics
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import systems

from ray_summ.corpora import Corpus
from ray_summ.evaluation import score_summaries
from ray_summ.models import DEFAULT_MODEL
from ray_summ.records import Record
from ray_summ.reports.score_table import aligned

# The peers are up to twice as fast when glibc keeps freed memory. ray-summ sees to that by itself.
PEER_ENVIRONMENT = {"MALLOC_MMAP_THRESHOLD_": str(2**32), "MALLOC_TRIM_THRESHOLD_": str(2**33)}
_summarize: systems.Summarize


@dataclass
class System:
    name: str
    make: Callable[[], systems.Summarize]
    processes: int
    documents: int
    environment: dict[str, str] = field(default_factory=dict)
    rates: list[float] = field(default_factory=list)
    summaries: list[str] = field(default_factory=list)
    peak_gigabytes: float = 0
    pools: list[ProcessPoolExecutor] = field(default_factory=list)

    def start(self, warm_up: list[str]) -> None:
        os.environ.update(self.environment)
        context = multiprocessing.get_context("spawn")
        self.pools = [ProcessPoolExecutor(1, context, _load, (self.make,)) for _ in range(self.processes)]
        for future in [pool.submit(_run, warm_up) for pool in self.pools]:
            future.result()
        for name in self.environment:
            del os.environ[name]

    def time(self, texts: list[str]) -> None:
        texts = texts[: self.documents]
        order = sorted(range(len(texts)), key=lambda index: -len(texts[index]))
        shares = [sorted(order[first :: self.processes]) for first in range(self.processes)]
        started = time.perf_counter()
        futures = [pool.submit(_run, [texts[i] for i in share]) for pool, share in zip(self.pools, shares, strict=True)]
        results = [future.result() for future in futures]
        self.rates.append(len(texts) / (time.perf_counter() - started))
        pairs = (
            pair
            for share, (written, _) in zip(shares, results, strict=True)
            for pair in zip(share, written, strict=True)
        )
        self.summaries = [summary for _, summary in sorted(pairs)]
        self.peak_gigabytes = sum(peak for _, peak in results)


def _load(make: Callable[[], systems.Summarize]) -> None:
    global _summarize
    _summarize = make()
    Path("/proc/self/clear_refs").write_text("5")  # so that the peak leaves out loading


def _run(texts: list[str]) -> tuple[list[str], float]:
    summaries = _summarize(texts)
    peak = next(line for line in Path("/proc/self/status").read_text().splitlines() if line.startswith("VmHWM"))
    return summaries, int(peak.split()[1]) * 1024 / 1e9


def fit_to_window(model: str, texts: list[str]) -> list[str]:
    from transformers import AutoConfig, AutoTokenizer

    tokenizer, window = AutoTokenizer.from_pretrained(model), AutoConfig.from_pretrained(model).max_position_embeddings
    offsets = tokenizer(texts, add_special_tokens=False, return_offsets_mapping=True).offset_mapping
    return [text[: ends[: window - 8][-1][1]] for text, ends in zip(texts, offsets, strict=True)]


def choose_systems(options: argparse.Namespace, converted: Path) -> list[list[System]]:
    cores, model, many, few = len(os.sched_getaffinity(0)), options.model, options.documents, options.slow_documents

    def ours(label: str, preset: str, documents: int, threads: int = 1, alone: bool = False) -> System:
        return System(
            f"ray-summ {label}", partial(systems.ours, model, threads, preset, alone), cores // threads, documents
        )

    def peer(label: str, documents: int, size: int, replicas: int = cores, **search: int) -> System:
        make = partial(systems.ctranslate2, model, cores, converted, size, replicas, **search)
        return System(f"CTranslate2 int8, {label}", make, 1, documents, PEER_ENVIRONMENT)

    def generate(size: int) -> System:
        make = partial(systems.generate, model, 1, size)
        return System(f"transformers.generate, batches of {size}", make, cores, few, PEER_ENVIRONMENT)

    # Each group's last systems are its peers.
    everything = {
        "corpus": [
            ours("balanced", "balanced", many),
            ours("fast", "fast", many),
            peer("greedy", many, 16, beams=1),
            peer("first 400 tokens", many, 8, read=400),
            *(peer(f"batches of {size}", many, size) for size in options.ctranslate2_batch),
        ],
        "alone": [ours("balanced, one at a time", "balanced", few, cores, True), peer("one at a time", few, 1, 1)],
        "exact": [ours("exact", "exact", few), *map(generate, options.generate_batch)],
    }
    return [everything[name] for name in options.groups]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", help="documents with reference summaries")
    parser.add_argument("--model", default=DEFAULT_MODEL)
    parser.add_argument("--documents", type=int, default=64)
    parser.add_argument("--slow-documents", type=int, default=8, help="for the groups alone and exact")
    parser.add_argument("--rounds", type=int, default=3)
    names = ["corpus", "alone", "exact"]
    parser.add_argument("--groups", nargs="+", choices=names, default=names)
    parser.add_argument("--plot", type=Path, help="a PNG file for ROUGE against speed")
    parser.add_argument("--ctranslate2-batch", nargs="+", type=int, default=[8])
    parser.add_argument("--generate-batch", nargs="+", type=int, default=[4])
    parser.add_argument("--cache", type=Path, default=Path.home() / ".cache" / "ray-summ-benchmarks")
    options = parser.parse_args()

    records = list(Corpus.open(options.corpus, need_references=True).records(options.documents))
    texts = fit_to_window(options.model, [record.text for record in records])
    converted = options.cache / options.model.replace("/", "--")
    if not (converted / "model.bin").exists():
        systems.convert_for_ctranslate2(options.model, converted)
    rows = [["system", "documents", "a second", "to its peer", "peak GB", "ROUGE-1", "ROUGE-2", "ROUGE-Lsum"]]
    for name, group in zip(options.groups, choose_systems(options, converted), strict=True):
        figures = measure(group, records, texts, options.rounds)
        for system, (rate, *others) in zip(group, figures, strict=True):
            rows.append([system.name, str(len(system.summaries)), f"{rate:.3f}", *(f"{x:.2f}" for x in others)])
        if name == "corpus" and options.plot:
            plot(
                {system.name: (found[0], found[3]) for system, found in zip(group, figures, strict=True)}, options.plot
            )
    print(aligned(rows))


def measure(group: list[System], records: list[Record], texts: list[str], rounds: int) -> list[tuple[float, ...]]:
    for system in group:
        system.start([texts[0][:200]])
    for _ in range(rounds):
        for system in group:
            system.time(texts)
            print(f"{system.name}: {system.rates[-1]:.3f} documents a second", file=sys.stderr)
    peers = [system for system in group if "batches of" in system.name] or group[-1:]
    best, figures = max(statistics.median(system.rates) for system in peers), []
    for system in group:
        scores, rate = (
            score_summaries(records[: len(system.summaries)], system.summaries),
            statistics.median(system.rates),
        )
        figures.append((rate, rate / best, system.peak_gigabytes, scores.rouge1, scores.rouge2, scores.rougeLsum))
        for pool in system.pools:
            pool.shutdown()
    return figures


def plot(points: dict[str, tuple[float, float]], file: Path) -> None:
    from matplotlib.figure import Figure

    axes = (figure := Figure((7, 3.5), layout="constrained")).subplots()
    for name, point in points.items():
        axes.plot(*point, "o" if name.startswith("ray-summ") else "s", label=name)
    axes.set(xlabel="documents a second", ylabel="ROUGE-1", xlim=(0, None))
    figure.legend(loc="outside right upper", frameon=False)
    figure.savefig(file, dpi=110, metadata={"Software": None})


if __name__ == "__main__":
    main()
