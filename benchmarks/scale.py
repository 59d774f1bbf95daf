"""Time and peak memory of `batch` with lead-3, and of `prepare`, at some rows and at ten times as many.

python benchmarks/scale.py CORPUS
"""

import argparse
import tempfile
from pathlib import Path

from commands import run_command, write_rows

FILE_ROWS = 50_000


def write_copies(corpus: str, rows: int, folder: Path) -> None:
    folder.mkdir()
    for number in range(rows // FILE_ROWS):
        write_rows(corpus, FILE_ROWS, folder / f"{number:04d}.parquet")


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
                seconds, gigabytes = run_command(
                    name, *arguments, "--address=local", "--output", Path(scratch, name), memory_every=1
                )
                print(f"{name}, {rows:,} rows: {seconds:.0f} s, {gigabytes:.2f} GB", flush=True)


if __name__ == "__main__":
    main()
