"""The tables that a run's metrics fill."""

from collections.abc import Mapping
from typing import Any

from ray_summ.reports.score_table import HEADINGS, Table, number, score_rows


def run_tables(metrics: Mapping[str, Any]) -> list[Table]:
    tables = []
    if "baselines" in metrics:
        rows = score_rows({"model": metrics, **metrics["baselines"]})
        tables.append(Table("Scores with no length given", rows, "Mean F1 and its 95% interval."))
    if "lengths" in metrics:
        tables += [_rouge_by_length(metrics["lengths"]), _lengths_written(metrics["lengths"])]
    if "selector" in metrics:
        tables.append(_selector(metrics["selector"]))
    return tables


def _rouge_by_length(lengths: Mapping[str, Any]) -> Table:
    keys = ("rouge1", "rouge2", "rougeLsum")
    rows = [["asked for", *(f"{HEADINGS[key]} P / R / F" for key in keys)]]
    for length, found in lengths.items():
        cells = [f"{found['precision'][key]:.1f} / {found['recall'][key]:.1f} / {found[key]:.1f}" for key in keys]
        rows.append([_length_name(length), *cells])
    return Table("ROUGE by length", rows, "The reference's length is an oracle: no user knows it.")


def _lengths_written(lengths: Mapping[str, Any]) -> Table:
    rows = [["asked for", "words", "error", "error, not enforced", "only an opening", "the opening's ROUGE-1"]]
    for length, found in lengths.items():
        errors = [number(found.get(key), ".2f") for key in ("error", "unenforced_error")]
        openings = [number(found["only_an_opening"], ".0%"), number((found["opening"] or {}).get("rouge1"), ".1f")]
        rows.append([_length_name(length), f"{found['words']:.1f}", *errors, *openings])
    note = (
        "The error is the mean distance from the length asked for, on sources at least twice that long. Not enforced, "
        "it shows what the countdown learned. The opening is the source's first words, cut to the same length."
    )
    return Table("Words written", rows, note)


def _selector(found: Mapping[str, Any]) -> Table:
    rows = [["figure", "value"], ["AUC", number(found["auc"], ".3f")]]
    rows.append(["AUC without punctuation", number(found["auc_on_words"], ".3f")])
    rows.append(["AUC of position alone", number(found["auc_of_position"], ".3f")])
    for key, name in (("above_half", "weights above 0.5"), ("top_words", "as many words as the reference has")):
        rows.append([f"precision / recall of {name}", "{precision:.3f} / {recall:.3f}".format(**found[key])])
    rows += [[f"summed weight for {length} words", f"{total:.1f}"] for length, total in found["summed_weight"].items()]
    return Table(
        "The selector, told the reference's length (oracle)",
        rows,
        "Against the pseudo-labels, over the tokens that it reads.",
    )


def _length_name(length: str) -> str:
    return f"{length} words" if length.isdigit() else "the reference's (oracle)"
