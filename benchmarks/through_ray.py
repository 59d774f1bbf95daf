"""A batch job beside bare processes, and beside the same job on half of the cores. Each includes its start."""

import json
import os
import tempfile
import time
from argparse import Namespace
from pathlib import Path
from unittest import mock

from commands import run_command, write_rows
from decoding import CORES, ours
from table import Row, Section

from ray_summ import evaluate
from ray_summ.corpora import Corpus
from ray_summ.evaluation import score_summaries


def section(options: Namespace) -> Section:
    documents, bare = options.job_documents, ours(options, "balanced")
    with tempfile.TemporaryDirectory() as scratch:
        records = list(Corpus.open(str(write_rows(options.articles, documents, Path(scratch, "a.parquet")))).records())
        bare.start([records[0].text])  # so that no one pays for converting the weights
        bare.stop()
        started = time.perf_counter()
        bare.start([])
        bare.time([record.text for record in records])
        bare.stop()
        rate = documents / (time.perf_counter() - started)
        rows = [Row(f"{CORES} bare processes", rate, 1, bare.peak_gigabytes, score_summaries(records, bare.summaries))]
        rows += [job(options, cores, Path(scratch), rate) for cores in (CORES, CORES // 2)]
    return f"A batch job: {documents // CORES:,} whole articles a core", rows


def job(options: Namespace, cores: int, scratch: Path, bare_rate: float) -> Row:
    documents, allowed = options.job_documents * cores // CORES, os.sched_getaffinity(0)
    source, output = write_rows(options.articles, documents, scratch / f"{cores}.parquet"), scratch / str(cores)
    os.sched_setaffinity(0, sorted(allowed)[:cores])
    with mock.patch.dict(os.environ, RAY_OVERRIDE_RESOURCES=json.dumps({"CPU": cores})):
        flags = ["--model", options.model, "--gpus=0", "--address=local", "--output", output]
        seconds, gigabytes = run_command("batch", source, *flags, memory_every=20)
    os.sched_setaffinity(0, allowed)
    name, rate = f"`ray-summ batch` on {cores} of the cores", documents / seconds
    return Row(name, rate, rate / bare_rate, gigabytes, evaluate(output, source))
