"""Scores as rows of text, for the terminal and for reports."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from ray_summ.metrics.bootstrap import Difference

HEADINGS = {"rouge1": "ROUGE-1", "rouge2": "ROUGE-2", "rougeL": "ROUGE-L", "rougeLsum": "ROUGE-Lsum"}


class Table(NamedTuple):
    title: str
    rows: list[list[str]]  # the first is the header
    note: str


def number(value: float | None, form: str) -> str:
    return "-" if value is None else format(value, form)


def score_rows(systems: Mapping[str, Mapping[str, Any]]) -> list[list[str]]:
    """A header, then each system's mean F1 with its 95% interval. The values are `Evaluation.to_dict()`'s."""
    rows = [["system", *HEADINGS.values(), "words", "rows", "missing"]]
    for name, scores in systems.items():
        cells = ["{:.2f} [{:.1f}, {:.1f}]".format(scores[key], *scores["intervals"][key]) for key in HEADINGS]
        rows.append([name, *cells, f"{scores['words']:.1f}", str(scores["count"]), str(scores["missing"])])
    return rows


def difference_rows(first: str, differences: Mapping[str, Mapping[str, Difference]]) -> list[list[str]]:
    rows = [[f"minus {first}, paired", *HEADINGS.values()]]
    for name, by_score in differences.items():
        rows.append([name, *("{:+.2f} [{:+.2f}, {:+.2f}]".format(d.mean, *d.interval) for d in by_score.values())])
    return rows


def aligned(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
