"""Time and peak memory of `batch` with lead-3, and of `prepare`, at some rows and at ten times as many.

python benchmarks/scale.py CORPUS
"""

import argparse
import contextlib
import subprocess
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

import psutil
import pyarrow as pa
import pyarrow.parquet as pq

from ray_summ.corpora import Corpus

FILE_ROWS = 50_000


def write_copies(corpus: str, rows: int, folder: Path) -> None:
    records = [{"text": r.text, "summary": r.references[0]} for r in Corpus.open(corpus).records() if r.references]
    folder.mkdir()
    for number in range(rows // FILE_ROWS):
        pq.write_table(pa.Table.from_pylist(list(islice(cycle(records), FILE_ROWS))), folder / f"{number:04d}.parquet")


def measure(*arguments: object) -> tuple[float, float]:
    """Seconds, and the most gigabytes that the command and its Ray held together."""
    started, peak = time.perf_counter(), 0
    command = [sys.executable, "-c", "from ray_summ.cli import main; main()", *map(str, arguments), "--address=local"]
    job = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while job.poll() is None:
        with contextlib.suppress(psutil.Error):
            peak = max(peak, sum(process.memory_full_info().pss for process in [job, *job.children(recursive=True)]))
        time.sleep(1)
    assert job.returncode == 0, command
    return time.perf_counter() - started, peak / 1e9


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", help="documents with reference summaries, which are repeated")
    parser.add_argument("--rows", type=int, default=100_000)
    options = parser.parse_args()
    for rows in (options.rows, 10 * options.rows):
        with tempfile.TemporaryDirectory() as scratch:
            write_copies(options.corpus, rows, source := Path(scratch, "input"))
            commands = {
                "batch": [source, "--model=lead-3"],
                "prepare": ["samsum-bart", f"data.train={source}", "data.val=", "data.test="],
            }
            for name, arguments in commands.items():
                seconds, gigabytes = measure(name, *arguments, "--output", Path(scratch, name))
                print(f"{name}, {rows:,} rows: {seconds:.0f} s, {gigabytes:.2f} GB", flush=True)


if __name__ == "__main__":
    main()
