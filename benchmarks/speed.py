"""Times ray-summ beside its peers, on the same inputs and the same cores, and prints the table of docs/performance.md.

python benchmarks/speed.py ARTICLES DIALOGUES
"""

import argparse
from pathlib import Path

import arithmetic
import decoding
import labels
import scoring
import through_ray
import training
from table import HEADER

from ray_summ.models import DEFAULT_MODEL

SECTIONS = {
    "corpus": decoding.corpus,
    "alone": decoding.alone,
    "exact": decoding.exact,
    "gpu": decoding.gpu,
    "ray": through_ray.section,
    "training": training.section,
    "labels": labels.section,
    "scoring": scoring.section,
    "arithmetic": arithmetic.section,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("articles", help="news articles with reference summaries")
    parser.add_argument("dialogues", help="dialogues with reference summaries, to train on")
    parser.add_argument("--only", nargs="+", choices=SECTIONS, help="by default all, and gpu only if there is one")
    parser.add_argument("--model", default=DEFAULT_MODEL)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--documents", type=int, default=64)
    parser.add_argument("--slow-documents", type=int, default=8, help="for alone and exact")
    parser.add_argument("--gpu-documents", type=int, default=1000)
    parser.add_argument("--job-documents", type=int, default=1200, help="for ray; enough for five minutes")
    parser.add_argument("--steps", type=int, default=24, help="for training")
    parser.add_argument("--ctranslate2-batch", nargs="+", type=int, default=[4, 8])
    parser.add_argument("--generate-batch", nargs="+", type=int, default=[4])
    parser.add_argument("--gpu-batch", nargs="+", type=int, default=[32, 64, 128])
    parser.add_argument("--plot", type=Path, help="a PNG file for ROUGE against speed")
    parser.add_argument("--cache", type=Path, default=Path.home() / ".cache" / "ray-summ-benchmarks")
    options = parser.parse_args()
    import torch

    print(HEADER)
    for name in options.only or [name for name in SECTIONS if name != "gpu" or torch.cuda.is_available()]:
        title, rows = SECTIONS[name](options)
        print(f"| **{title}** | | | | |", *rows, sep="\n", flush=True)


if __name__ == "__main__":
    main()
