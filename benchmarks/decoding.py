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
from ray_summ.evaluation import score_records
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


def choose_systems(options: argparse.Namespace, converted: Path) -> list[System]:
    cores, model, many, few = len(os.sched_getaffinity(0)), options.model, options.documents, options.slow_documents
    everything = {
        "balanced": [System("ray-summ balanced", partial(systems.ours, model, 1, "balanced"), cores, many)],
        "threads": [System("ray-summ balanced, one process", partial(systems.ours, model, cores, "balanced"), 1, many)],
        "ctranslate2": [
            System(
                f"CTranslate2 int8, batches of {size}",
                partial(systems.ctranslate2, model, cores, converted, size, replicas=cores),
                1,
                many,
                PEER_ENVIRONMENT,
            )
            for size in options.ctranslate2_batch
        ],
        "exact": [System("ray-summ exact", partial(systems.ours, model, 1, "exact"), cores, few)],
        "generate": [
            System(
                f"transformers.generate, batches of {size}",
                partial(systems.generate, model, 1, size),
                cores,
                few,
                PEER_ENVIRONMENT,
            )
            for size in options.generate_batch
        ],
    }
    return [system for name in options.systems for system in everything[name]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", help="documents with reference summaries")
    parser.add_argument("--model", default=DEFAULT_MODEL)
    parser.add_argument("--documents", type=int, default=64)
    parser.add_argument("--slow-documents", type=int, default=8, help="for exact and generate")
    parser.add_argument("--rounds", type=int, default=3)
    names = ["balanced", "threads", "ctranslate2", "exact", "generate"]
    parser.add_argument("--systems", nargs="+", choices=names, default=[name for name in names if name != "threads"])
    parser.add_argument("--ctranslate2-batch", nargs="+", type=int, default=[4, 8])
    parser.add_argument("--generate-batch", nargs="+", type=int, default=[4])
    parser.add_argument("--cache", type=Path, default=Path.home() / ".cache" / "ray-summ-benchmarks")
    options = parser.parse_args()

    records = list(Corpus.open(options.corpus, need_references=True).records(options.documents))
    texts = fit_to_window(options.model, [record.text for record in records])
    converted = options.cache / options.model.replace("/", "--")
    if "ctranslate2" in options.systems and not (converted / "model.bin").exists():
        systems.convert_for_ctranslate2(options.model, converted)
    chosen = choose_systems(options, converted)
    for system in chosen:
        system.start([texts[0][:200]])
    for _ in range(options.rounds):
        for system in chosen:
            system.time(texts)
            print(f"{system.name}: {system.rates[-1]:.3f} documents a second", file=sys.stderr)

    peer_rates = [statistics.median(system.rates) for system in chosen if system.name.startswith("CTranslate2")]
    rows = [["system", "documents", "a second", "to best CTranslate2", "peak GB", "ROUGE-1", "ROUGE-2", "ROUGE-Lsum"]]
    for system in chosen:
        predictions = (Record(r.id, references=(text,)) for r, text in zip(records, system.summaries, strict=False))
        scores, rate = score_records(predictions, records[: len(system.summaries)]), statistics.median(system.rates)
        ratio = rate / max(peer_rates) if peer_rates else float("nan")
        figures = (ratio, system.peak_gigabytes, scores.rouge1, scores.rouge2, scores.rougeLsum)
        rows.append([system.name, str(scores.count), f"{rate:.3f}", *(f"{figure:.2f}" for figure in figures)])
    print(aligned(rows))


if __name__ == "__main__":
    main()
