"""What a sweep found, as report.html, CSV and JSON, and for the terminal."""

import base64
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

import numpy as np

from ray_summ.corpora.spreadsheet import csv_bytes
from ray_summ.records import Record
from ray_summ.reports.pages import render
from ray_summ.reports.score_table import aligned
from ray_summ.reports.sweep_tables import Results, csv_rows, findings, sweep_tables
from ray_summ.storage import Location

SAMPLES_SHOWN = 20
Summaries = Mapping[str, Mapping[str, str]]  # by trial, then by id


def write_sweep_report(
    folder: Location,
    results: Results,
    summaries: Summaries,
    test: Sequence[Record],
    positions: np.ndarray | None,
    recipe: str,
) -> None:
    from ray_summ.reports.sweep_plots import sweep_plots  # matplotlib is slow to import

    plots = sweep_plots(results, positions)
    (folder / "plots").make_folder()
    for name, image in plots.items():
        (folder / "plots" / f"{name}.png").write_bytes(image)
    rows = csv_rows(results)
    names = max((list(row) for row in rows), key=len)
    (folder / "results.csv").write_bytes(csv_bytes([names, *([row.get(name) for name in names] for row in rows)]))
    (folder / "results.json").write_json(results)
    page = render(
        "sweep.html",
        name=folder.name,
        results=results,
        findings=findings(results),
        tables=sweep_tables(results),
        plots={name: base64.b64encode(image).decode() for name, image in plots.items()},
        samples=islice(_samples(results, summaries, test), SAMPLES_SHOWN),
        recipe=f"# The first trial's.\n{recipe}",
    )
    (folder / "report.html").write_bytes(page.encode())


def describe_sweep(results: Results) -> str:
    tables = [f"{table.title}\n{aligned(table.rows)}" for table in sweep_tables(results)]
    return "\n\n".join([*tables, "\n".join(findings(results))]) + "\n"


def _samples(results: Results, summaries: Summaries, test: Sequence[Record]) -> Iterator[dict[str, Any]]:
    shown = [
        (variant["name"], next(summaries[trial["name"]] for trial in variant["trials"] if trial["name"] in summaries))
        for variant in results["variants"]
        if variant["scores"]
    ]
    for record in (record for record in test if record.references):
        yield {
            "id": record.id,
            "source": record.text or "\n".join(": ".join(turn[:2]) for turn in record.turns),
            "reference": record.references[0],
            "summaries": [(name, by_id[str(record.id)]) for name, by_id in shown],
        }
