"""A sweep's results as tables and in words."""

from collections.abc import Mapping
from typing import Any

from ray_summ.reports.score_table import HEADINGS, Table, number
from ray_summ.reports.sweep_results import SIGNIFICANCE
from ray_summ.training.sweep_plan import PLACEMENT

Results = Mapping[str, Any]


def findings(results: Results) -> list[str]:
    variants, said = results["variants"], []
    for variant in variants:
        clear = [(kind, score) for kind, score in variant["scores"].items() if score.get("significant")]
        if differences := ", ".join(f"{HEADINGS[kind]} {score['difference']:+.2f}" for kind, score in clear):
            said.append(f"{variant['name']} differs significantly from {variant['baseline']}: {differences}.")
    if results["comparisons"]:
        baselines = list(dict.fromkeys(variant["baseline"] for variant in variants if "baseline" in variant))
        baseline = baselines[0] if len(baselines) == 1 else "its baseline"
        said = said or [f"No variant differs significantly from {baseline} on any ROUGE score."]
        said.append(f"The level is {SIGNIFICANCE}, after Holm's correction for {results['comparisons']} comparisons.")
        if all(score["seed_deviation"] is None for variant in variants for score in variant["scores"].values()):
            said.append("With one seed, the test covers the choice of test rows but not the luck of training.")
    if any(variant["settings"].get(PLACEMENT) == "none" and not variant["scores"] for variant in variants):
        said.append("A variant with none did not finish, so the tests use another baseline.")
    trials = [(variant["name"], trial) for variant in variants for trial in variant["trials"]]
    name, winner = next(pair for pair in trials if pair[1]["name"] == results["winner"])
    said.append(f"The winner, by {results['chosen_by']}, is {name} with seed {winner['seed']}.")
    if stopped := sum(trial["status"] == "stopped" for _, trial in trials):
        said.append(f"{stopped} of {len(trials)} trials were stopped early. Means leave them out, and so lean high.")
    said += [f"{name} with seed {t['seed']} failed: {t['error']}" for name, t in trials if t["status"] == "failed"]
    return said + [f"{name} has no summary for {t['missing']} rows, scored zero." for name, t in trials if t["missing"]]


def sweep_tables(results: Results) -> list[Table]:
    variants = [variant for variant in results["variants"] if variant["scores"]]
    rows = [["variant", *HEADINGS.values(), "validation loss"]]
    for variant in variants:
        cells = ["{:.2f} [{:.1f}, {:.1f}]".format(s["mean"], *s["interval"]) for s in variant["scores"].values()]
        rows.append([variant["name"], *cells, f"{variant['validation_loss']:.4f}"])
    tables = [Table("ROUGE", rows, f"Mean F1 on {results['rows']:,} test rows, over seeds, and its 95% interval.")]
    return [table for table in (*tables, _differences(variants), _seeds(variants), _swaps(variants)) if table.rows[1:]]


def csv_rows(results: Results) -> list[dict[str, Any]]:
    rows = []
    for variant in results["variants"]:
        statuses = [trial["status"] for trial in variant["trials"]]
        row = {"variant": variant["name"], **variant["settings"], "baseline": variant.get("baseline")}
        row |= {status: statuses.count(status) for status in ("finished", "stopped", "failed")}
        row["validation_loss"] = variant["validation_loss"]
        for name, figures in (*variant["scores"].items(), ("name_swap", variant["name_swap"])):
            for key, value in figures.items():
                ends = (
                    zip(("_low", "_high"), value or (None, None), strict=True) if "interval" in key else [("", value)]
                )
                row |= {f"{name}_{key}{suffix}": figure for suffix, figure in ends}
        rows.append(row)
    return rows


def _differences(variants: list[dict[str, Any]]) -> Table:
    rows = [["variant", "minus", *HEADINGS.values()]]
    for variant in (variant for variant in variants if "baseline" in variant):
        cells = [
            "{:+.2f} [{:+.1f}, {:+.1f}] p={:.3f}{}".format(
                s["difference"], *s["difference_interval"], s["corrected_p_value"], " *" * s["significant"]
            )
            for s in variant["scores"].values()
        ]
        rows.append([variant["name"], variant["baseline"], *cells])
    note = "Paired on the same rows. The p-values are corrected and the 95% intervals are not. * marks significance."
    return Table("Differences", rows, note)


def _seeds(variants: list[dict[str, Any]]) -> Table:
    rows = [["variant", "ROUGE-1 of each seed", *HEADINGS.values()]]
    for variant in (variant for variant in variants if variant["scores"]["rouge1"]["seed_deviation"] is not None):
        each = ", ".join(number(trial["rouge1"], ".2f") for trial in variant["trials"])
        rows.append([variant["name"], each, *(f"± {s['seed_deviation']:.2f}" for s in variant["scores"].values())])
    return Table("Spread across seeds", rows, "The standard deviation of the seeds' mean scores.")


def _swaps(variants: list[dict[str, Any]]) -> Table:
    rows = [["variant", "names follow the exchange", "judged", "exchanges made"]]
    for variant in variants:
        if (swap := variant["name_swap"])["made"]:
            share = "{:.1%} [{:.0%}, {:.0%}]".format(swap["followed"], *swap["interval"]) if swap["judged"] else "-"
            rows.append([variant["name"], share, str(swap["judged"]), str(swap["made"])])
    note = (
        "The first two speakers exchange names throughout a dialogue. Its summary follows if the first of them that it "
        "names alone changes too. A pair is not judged if one of its summaries names neither alone."
    )
    return Table("Who did what", rows, note)
