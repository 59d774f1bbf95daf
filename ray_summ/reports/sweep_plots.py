"""A sweep's plots, as PNG."""

import io
from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib import colormaps, rc_context
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ray_summ.reports.score_table import HEADINGS
from ray_summ.training.sweep_plan import PLACEMENT

MOST_VARIANTS = 40  # in a plot; the tables have all
POSITIONS_SHOWN = 512
STYLE: Any = {"text.parse_math": False, "font.size": 9, "axes.spines.top": False, "axes.spines.right": False}


def sweep_plots(results: Mapping[str, Any], positions: np.ndarray | None) -> dict[str, bytes]:
    variants = results["variants"]
    best = sorted(variants, key=lambda variant: variant["validation_loss"] or np.inf)[:MOST_VARIANTS]
    shown = [variant for variant in variants if variant in best]
    with rc_context(STYLE):
        figures = {"rouge": _rouge([variant for variant in shown if variant["scores"]]), "loss": _losses(shown)}
        if positions is not None:
            figures["positions"] = _positions(positions[:POSITIONS_SHOWN], shown)
        return {name: _png(figure) for name, figure in figures.items()}


def _rouge(variants: list[dict[str, Any]]) -> Figure:
    figure = Figure((10, 1 + 0.28 * len(variants)), layout="constrained")
    for axes, (kind, heading) in zip(figure.subplots(1, len(HEADINGS), sharey=True), HEADINGS.items(), strict=True):
        for row, variant in enumerate(variants):
            score, colour = variant["scores"][kind], "C0" if "baseline" in variant else "black"
            axes.plot(score["interval"], [row, row], color=colour, linewidth=1)
            seeds = [trial[kind] for trial in variant["trials"] if trial[kind] is not None]
            axes.plot(seeds, [row] * len(seeds), "|", color="C1")
            axes.plot(score["mean"], row, "o", color=colour, markersize=4)
        axes.set_yticks(range(len(variants)), [variant["name"] for variant in variants])
        axes.set(title=heading, ylim=(len(variants) - 0.5, -0.5))
    return figure


def _losses(variants: list[dict[str, Any]]) -> Figure:
    figure = Figure((10, max(4, 0.22 * len(variants))), layout="constrained")
    axes, palette = figure.subplots(), colormaps["tab10"]
    for number, variant in enumerate(variants):
        style: Any = {"color": palette(number % 10), "linestyle": ("-", "--", ":", "-.")[number // 10], "marker": "."}
        for trial in variant["trials"]:
            points = [[point[key] for point in trial["losses"]] for key in ("step", "validation_loss")]
            axes.plot(*points, linewidth=1, label=variant["name"] if trial is variant["trials"][0] else None, **style)
    axes.set(xlabel="step", ylabel="validation loss")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    figure.legend(loc="outside right upper", frameon=False)
    return figure


def _positions(table: np.ndarray, variants: list[dict[str, Any]]) -> Figure:
    width = table.shape[1]
    marked = {
        variant["settings"].get(PLACEMENT, "speaker"): np.isin(np.arange(width), variant["dimensions"])
        for variant in variants
        if variant["dimensions"] is not None
    }
    figure = Figure((10, 3.8 + 0.22 * len(marked)), layout="constrained")
    above, below = figure.subplots(2, 1, sharex=True, height_ratios=[3, 0.22 * len(marked)])
    limit = float(np.percentile(np.abs(table), 99))
    image = above.imshow(table, aspect="auto", cmap="RdBu_r", vmin=-limit, vmax=limit, interpolation="nearest")
    above.set_ylabel("position")
    figure.colorbar(image, ax=above, pad=0.01)
    below.imshow(list(marked.values()), aspect="auto", cmap="Greys", vmin=0, vmax=1.3, interpolation="nearest")
    below.set_yticks(range(len(marked)), list(marked))
    below.hlines(np.arange(len(marked)) + 0.5, -0.5, width - 0.5, color="white", linewidth=2)
    below.set_xlabel("dimension")
    return figure


def _png(figure: Figure) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=110, metadata={"Software": None})
    return buffer.getvalue()
