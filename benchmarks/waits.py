"""Times what users wait for, from the start of each command to its end, on a small input and a large one.

python benchmarks/waits.py ARTICLES DIALOGUES [--pointer FOLDER]
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from commands import run_command, write_rows

from ray_summ.corpora import Corpus
from ray_summ.reports.score_table import aligned

LONG_WORDS, FEW_ROWS, MANY_ROWS = 100_000, 16, 5000
QUERY = "What did the police say?"


def cases(options: argparse.Namespace, scratch: Path) -> Iterator[tuple[str, list[list[object]]]]:
    """A name, and the command's arguments for each size."""
    texts = [record.text for record in Corpus.open(options.articles).records(400)]
    (short := scratch / "short.txt").write_text(texts[0])
    (long := scratch / "long.txt").write_text(" ".join("\n\n".join(texts).split(" ")[:LONG_WORDS]))
    articles, dialogues = (
        [write_rows(corpus, rows, scratch / f"{name}-{rows}.parquet") for rows in (FEW_ROWS, MANY_ROWS)]
        for name, corpus in (("articles", options.articles), ("dialogues", options.dialogues))
    )
    pointer = [["--model", options.pointer]] if options.pointer else []
    yield "--help", [["--help"]]
    for flags in ([], ["--query", QUERY], ["--words", 300], ["--model", "extract"], *pointer):
        yield " ".join(["summarize", *map(str, flags)]), [["summarize", file, *flags] for file in (short, long)]
    yield "evaluate lead-3", [["evaluate", "lead-3", "--references", file] for file in articles]
    on_ray = ["--address=local", "--output"]
    yield "batch", [["batch", articles[0], *on_ray, scratch / "batch"]]
    for at, flags in enumerate((["--model", "lead-3"], ["--model", "extract"], *pointer)):
        commands = [["batch", file, *flags, *on_ray, scratch / f"{at}-{file.stem}"] for file in articles]
        yield " ".join(["batch", *flags]), commands
    systems = [[scratch / f"{at}-{file.stem}" for at in (0, 1)] for file in articles]
    review = ["--max-source-words=9999", "--preference-items=4", "--error-items=4", "--output"]
    yield (
        "review export",
        [
            ["review", "export", *both, "--corpus", file, *review, scratch / f"review-{file.stem}"]
            for both, file in zip(systems, articles, strict=True)
        ],
    )
    yield (
        "prepare samsum-bart",
        [
            ["prepare", "samsum-bart", f"data.train={file}", "data.val=", "data.test=", *on_ray, scratch / file.stem]
            for file in dialogues
        ],
    )


def python_seconds(code: str) -> float:
    started = time.perf_counter()
    subprocess.run([sys.executable, "-c", code], check=True)
    return time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("articles", help="with reference summaries")
    parser.add_argument("dialogues", help="with reference summaries")
    parser.add_argument("--pointer", help="a trained pointer-generator that takes no query")
    options = parser.parse_args()
    load = "from ray_summ import Summarizer; Summarizer.load().summarize('Rain fell. The river rose.')"
    loads = [python_seconds(load) for _ in range(4)]  # the first may have to convert the weights
    rows = [
        ["seconds for", "small", "large"],
        ["import, load and a first summary", f"{statistics.median(loads[1:]):.1f}", ""],
    ]
    with tempfile.TemporaryDirectory() as scratch:
        for name, commands in cases(options, Path(scratch)):
            rows.append([name, *(f"{run_command(*command)[0]:.2f}" for command in commands), ""][:3])
            print(*rows[-1], file=sys.stderr)
    print(aligned(rows))


if __name__ == "__main__":
    main()
