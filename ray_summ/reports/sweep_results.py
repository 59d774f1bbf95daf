"""A sweep's figures: each variant's scores over its seeds, and its test against the baseline."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean, stdev
from typing import Any, Literal

import numpy as np

from ray_summ.evaluation import Evaluation, score_summaries
from ray_summ.metrics.bootstrap import difference_over_seeds, mean_interval, seed_variance
from ray_summ.metrics.rouge import ROUGE_TYPES, SIGNATURE
from ray_summ.metrics.significance import holm, share_interval
from ray_summ.records import Record
from ray_summ.training.sweep_plan import PLACEMENT, SEED

SIGNIFICANCE = 0.05
RESAMPLES_A_COMPARISON = 100  # so that the least p-value, once corrected, is still well below SIGNIFICANCE
LEAST_RESAMPLES = 10_000


@dataclass
class Outcome:
    """How one trial ended."""

    status: Literal["finished", "stopped", "failed"]
    settings: dict[str, Any]  # by dotted key
    losses: list[dict[str, float]]
    validation_loss: float | None = None
    validation_rouge: float | None = None  # only where it chooses the winner
    swaps: dict[str, int] = field(default_factory=dict)
    dimensions: list[int] | None = None  # that carry the speaker
    error: str | None = None


def winner_of(outcomes: Mapping[str, Outcome]) -> str | None:
    """The finished trial that did best on validation data, and of equals the first."""

    def cost(name: str) -> float:
        outcome = outcomes[name]
        return (outcome.validation_loss or 0) if outcome.validation_rouge is None else -outcome.validation_rouge

    return min((name for name, outcome in outcomes.items() if outcome.status == "finished"), key=cost, default=None)


def sweep_results(
    outcomes: Mapping[str, Outcome], keys: Sequence[str], summaries: Mapping[str, Mapping[str, str]], test: list[Record]
) -> dict[str, Any]:
    """`summaries` has each finished trial's, by id."""
    scores = {name: score_summaries(test, (by_id[str(r.id)] for r in test)) for name, by_id in summaries.items()}
    groups: dict[str, list[str]] = {}
    for name, outcome in outcomes.items():
        groups.setdefault(json.dumps({key: outcome.settings.get(key) for key in keys}), []).append(name)
    variants = [_variant(json.loads(settings), names, outcomes, scores) for settings, names in groups.items()]
    comparisons = _compare([variant for variant in variants if variant["scores"]], scores)
    winner = winner_of(outcomes)
    assert winner
    return {
        "rows": scores[winner].count,
        "signature": SIGNATURE,
        "winner": winner,
        "chosen_by": "validation loss" if outcomes[winner].validation_rouge is None else "validation ROUGE",
        "comparisons": comparisons,
        "variants": variants,
    }


def _variant(
    settings: dict[str, Any], names: list[str], outcomes: Mapping[str, Outcome], scores: Mapping[str, Evaluation]
) -> dict[str, Any]:
    finished = [name for name in names if name in scores]
    labels = [str(value) if key == PLACEMENT else f"{key.partition('.')[2]}={value}" for key, value in settings.items()]
    variant: dict[str, Any] = {"name": ", ".join(labels) or "the recipe", "settings": settings, "scores": {}}
    for kind in ROUGE_TYPES if finished else ():
        by_seed = [getattr(scores[name], kind) for name in finished]
        variant["scores"][kind] = {
            "mean": fmean(by_seed),
            "interval": list(mean_interval(np.mean([scores[name].row_scores[kind] for name in finished], axis=0))),
            "seed_deviation": stdev(by_seed) if by_seed[1:] else None,
        }
    followed, ignored = (sum(outcomes[name].swaps[key] for name in finished) for key in ("followed", "ignored"))
    judged = followed + ignored
    return variant | {
        "validation_loss": fmean(outcomes[name].validation_loss or 0 for name in finished) if finished else None,
        "name_swap": {
            "made": sum(outcomes[name].swaps["made"] for name in finished),
            "judged": judged,
            "followed": followed / judged if judged else None,
            # The seeds share their dialogues, so they do not narrow it.
            "interval": list(share_interval(followed / len(finished), judged / len(finished))) if judged else None,
        },
        "dimensions": outcomes[finished[0]].dimensions if finished else None,
        "trials": [_trial(name, outcomes[name], scores.get(name)) for name in names],
    }


def _trial(name: str, outcome: Outcome, scores: Evaluation | None) -> dict[str, Any]:
    shown = ("status", "error", "validation_loss", "validation_rouge", "losses")
    figures = {kind: scores and getattr(scores, kind) for kind in (*ROUGE_TYPES, "missing")}
    return {"name": name, "seed": outcome.settings[SEED]} | {key: getattr(outcome, key) for key in shown} | figures


def _compare(variants: list[dict[str, Any]], scores: Mapping[str, Evaluation]) -> int:
    """Adds each variant's difference from its baseline to its scores. Returns the number of tests."""

    def rows(variant: dict[str, Any], kind: str) -> list[Any]:
        return [scores[trial["name"]].row_scores[kind] for trial in variant["trials"] if trial["name"] in scores]

    nones = [variant for variant in variants if variant["settings"].get(PLACEMENT) == "none"]
    pairs = []
    for variant in variants:
        alike = (none for none in nones if none["settings"] == variant["settings"] | {PLACEMENT: "none"})
        if (baseline := next(alike, (nones or variants)[0])) is not variant:
            variant["baseline"] = baseline["name"]
            pairs += [(variant, baseline, kind) for kind in ROUGE_TYPES]
    luck = {kind: seed_variance(np.mean(rows(v, kind), axis=1) for v in variants) for kind in ROUGE_TYPES}
    resamples = max(LEAST_RESAMPLES, RESAMPLES_A_COMPARISON * len(pairs))
    found = [
        difference_over_seeds(rows(one, kind), rows(other, kind), luck[kind], resamples) for one, other, kind in pairs
    ]
    for (variant, _, kind), difference, corrected in zip(pairs, found, holm([d.p_value for d in found]), strict=True):
        variant["scores"][kind] |= {
            "difference": difference.mean,
            "difference_interval": list(difference.interval),
            "p_value": difference.p_value,
            "corrected_p_value": corrected,
            "significant": corrected < SIGNIFICANCE,
        }
    return len(pairs)
