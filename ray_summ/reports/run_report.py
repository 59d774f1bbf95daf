"""What a run found, as report.html and for the terminal."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from jinja2 import Environment, PackageLoader

from ray_summ.reports.score_table import aligned, run_score_rows

SAMPLES_IN_TERMINAL = 3


@dataclass(frozen=True)
class Sample:
    id: str
    source: str
    reference: str
    summary: str


def render_run_report(name: str, metrics: Mapping[str, Any], samples: Sequence[Sample], recipe: str) -> str:
    templates = Environment(loader=PackageLoader("ray_summ.reports", "."), autoescape=True)
    scores = run_score_rows(metrics) if "baselines" in metrics else None
    return templates.get_template("run_report.html").render(
        name=name, metrics=metrics, scores=scores, samples=samples, recipe=recipe
    )


def describe_run(metrics: Mapping[str, Any], samples: Sequence[Sample]) -> str:
    if "baselines" not in metrics:
        return "The recipe has no data.test, so nothing was scored."
    shown = [f"{s.id}\n  reference: {' '.join(s.reference.split())}\n  summary:   {s.summary}" for s in samples]
    scores = f"Scores on {metrics['test']}\n{aligned(run_score_rows(metrics))}"
    return "\n\n".join([scores, *shown[:SAMPLES_IN_TERMINAL], ""]).removesuffix("\n")
