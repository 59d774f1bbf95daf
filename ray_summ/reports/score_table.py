"""Scores as rows of text, for the terminal and for reports."""

from collections.abc import Mapping, Sequence
from typing import Any

HEADINGS = {"rouge1": "ROUGE-1", "rouge2": "ROUGE-2", "rougeL": "ROUGE-L", "rougeLsum": "ROUGE-Lsum"}


def score_rows(systems: Mapping[str, Mapping[str, Any]]) -> list[list[str]]:
    """A header, then each system's mean F1 with its 95% interval. The values are `Evaluation.to_dict()`'s."""
    rows = [["system", *HEADINGS.values(), "words", "rows", "missing"]]
    for name, scores in systems.items():
        cells = ["{:.2f} [{:.1f}, {:.1f}]".format(scores[key], *scores["intervals"][key]) for key in HEADINGS]
        rows.append([name, *cells, f"{scores['words']:.1f}", str(scores["count"]), str(scores["missing"])])
    return rows


def run_score_rows(metrics: Mapping[str, Any]) -> list[list[str]]:
    return score_rows({"model": metrics, **metrics["baselines"]})


def aligned(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
