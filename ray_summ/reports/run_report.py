"""What a run found, as report.html and for the terminal."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ray_summ.reports.pages import render
from ray_summ.reports.run_tables import run_tables
from ray_summ.reports.score_table import aligned

SAMPLES_IN_TERMINAL = 3


@dataclass(frozen=True)
class Sample:
    id: str
    source: str
    reference: str
    summary: str
    query: str | None = None


def render_run_report(name: str, metrics: Mapping[str, Any], samples: Sequence[Sample], recipe: str) -> str:
    return render("run.html", name=name, metrics=metrics, tables=run_tables(metrics), samples=samples, recipe=recipe)


def describe_run(metrics: Mapping[str, Any], samples: Sequence[Sample]) -> str:
    if "test" not in metrics:
        return "The recipe has no data.test, so nothing was scored."
    parts = [f"Tested on {metrics['test']}"]
    parts += [f"{table.title}\n{aligned(table.rows)}" for table in run_tables(metrics)]
    for sample in samples[:SAMPLES_IN_TERMINAL]:
        texts = {"query": sample.query, "reference": sample.reference, "summary": sample.summary}
        lines = [f"  {label + ':':<10} {' '.join(text.split())}" for label, text in texts.items() if text]
        parts.append("\n".join([sample.id, *lines]))
    return "\n\n".join(parts) + "\n"
