"""Runs ray-summ's commands as a user does, and makes their inputs."""

import contextlib
import subprocess
import sys
import time
from itertools import cycle, islice
from pathlib import Path

import psutil
import pyarrow as pa
import pyarrow.parquet as pq

from ray_summ.corpora import Corpus

RAY_SUMM = [sys.executable, "-c", "from ray_summ.cli import main; main()"]


def write_rows(corpus: str, rows: int, file: Path) -> Path:
    """A corpus that is too small is repeated."""
    records = (record for record in Corpus.open(corpus).records(rows) if record.references and record.text)
    found = [{"text": record.text, "summary": record.references[0]} for record in islice(cycle(records), rows)]
    pq.write_table(pa.Table.from_pylist(found), file)
    return file


def gigabytes(process: psutil.Process) -> float:
    """With its children. A shared page counts once."""
    return sum(own.memory_full_info().pss for own in [process, *process.children(recursive=True)]) / 1e9


def run_command(*arguments: object, memory_every: float | None = None) -> tuple[float, float]:
    """Seconds, and the most gigabytes that the command and its Ray held together. Looking at memory takes time."""
    started, peak = time.perf_counter(), 0.0
    job = psutil.Popen([*RAY_SUMM, *map(str, arguments)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while job.poll() is None:
        with contextlib.suppress(psutil.Error):
            peak = max(peak, gigabytes(job)) if memory_every else 0
            job.wait(memory_every)
    assert job.wait() == 0, arguments
    return time.perf_counter() - started, peak
