"""ray-summ beside CTranslate2 int8 and transformers.generate."""

import os
import statistics
from argparse import Namespace
from functools import partial
from itertools import cycle, islice
from pathlib import Path

import systems
from processes import PEER_ENVIRONMENT, System
from table import Row, Section

from ray_summ.corpora import Corpus
from ray_summ.evaluation import score_summaries

CORES = len(os.sched_getaffinity(0))


def corpus(options: Namespace) -> Section:
    products = [ours(options, "balanced"), ours(options, "fast")]
    shortcuts = [ctranslate2(options, "greedy", 4, beams=1), ctranslate2(options, "first 400 tokens", 8, read=400)]
    peers = [ctranslate2(options, f"batches of {size}", size) for size in options.ctranslate2_batch]
    rows = measure(options, options.documents, products + shortcuts, peers)
    if options.plot:
        plot(rows, options.plot)
    return f"A corpus: {options.documents} articles", rows


def alone(options: Namespace) -> Section:
    product = System("ray-summ `balanced`", partial(systems.ours, options.model, CORES, "balanced", alone=True))
    rows = measure(options, options.slow_documents, [product], [ctranslate2(options, "all cores", 1, replicas=1)])
    return f"One at a time: {options.slow_documents} articles", rows


def exact(options: Namespace) -> Section:
    peers = [generate(options, size, "cpu") for size in options.generate_batch]
    rows = measure(options, options.slow_documents, [ours(options, "exact")], peers)
    return f"In float32: {options.slow_documents} articles", rows


def gpu(options: Namespace) -> Section:
    product = System("ray-summ `balanced`", partial(systems.ours, options.model, 1, "balanced", device="cuda"))
    peers = [generate(options, size, "cuda") for size in options.gpu_batch]
    rows = measure(options, options.gpu_documents, [product], peers)
    return f"On a GPU in bfloat16: {options.gpu_documents:,} articles", rows


def ours(options: Namespace, preset: str) -> System:
    return System(f"ray-summ `{preset}`", partial(systems.ours, options.model, 1, preset), CORES)


def ctranslate2(options: Namespace, label: str, size: int, replicas: int = CORES, **search: int) -> System:
    converted = options.cache / options.model.replace("/", "--")
    if not (converted / "model.bin").exists():
        systems.convert_for_ctranslate2(options.model, converted)
    make = partial(systems.ctranslate2, options.model, CORES, converted, size, replicas, **search)
    return System(f"CTranslate2 int8, {label}", make, environment=PEER_ENVIRONMENT)


def generate(options: Namespace, size: int, device: str) -> System:
    make, processes = partial(systems.generate, options.model, size, device), CORES if device == "cpu" else 1
    return System(f"`transformers.generate`, batches of {size}", make, processes, PEER_ENVIRONMENT)


def measure(options: Namespace, documents: int, others: list[System], peers: list[System]) -> list[Row]:
    """Each ratio is to the fastest of the peers."""
    records = list(islice(cycle(Corpus.open(options.articles, need_references=True).records(documents)), documents))
    texts, group = fit_to_window(options.model, [record.text for record in records]), others + peers
    for system in group:
        system.start([texts[0][:200]])
    for _ in range(options.rounds):
        for system in group:
            system.time(texts)
    best, rows = max(statistics.median(system.rates) for system in peers), []
    for system in group:
        system.stop()
        rate, scores = statistics.median(system.rates), score_summaries(records, system.summaries)
        rows.append(Row(system.name, rate, rate / best, system.peak_gigabytes, scores))
    return rows


def fit_to_window(model: str, texts: list[str]) -> list[str]:
    from transformers import AutoConfig, AutoTokenizer

    tokenizer, window = AutoTokenizer.from_pretrained(model), AutoConfig.from_pretrained(model).max_position_embeddings
    offsets = tokenizer(texts, add_special_tokens=False, return_offsets_mapping=True).offset_mapping
    return [text[: ends[: window - 8][-1][1]] for text, ends in zip(texts, offsets, strict=True)]


def plot(rows: list[Row], file: Path) -> None:
    from matplotlib.figure import Figure

    axes = (figure := Figure((7, 3.5), layout="constrained")).subplots()
    for row in rows:
        marker = "o" if row.system.startswith("ray-summ") else "s"
        axes.plot(row.rate, row.scores.rouge1, marker, label=row.system.replace("`", ""))
    axes.set(xlabel="documents a second", ylabel="ROUGE-1", xlim=(0, None))
    figure.legend(loc="outside right upper", frameon=False)
    figure.savefig(file, dpi=110, metadata={"Software": None})
