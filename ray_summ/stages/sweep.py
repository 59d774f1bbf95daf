"""Sweep: train a recipe's variants, choose one on validation data, and compare them on the test split."""

import math
import os
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np

from ray_summ.errors import UserError
from ray_summ.evaluation import read_predictions, score_summaries, summaries_by_id
from ray_summ.models.folders import CARD, find_model
from ray_summ.reports.model_card import model_card
from ray_summ.reports.sweep_report import write_sweep_report
from ray_summ.reports.sweep_results import sweep_results, winner_of
from ray_summ.stages.cluster import connected, plan_trials, require_shared, require_visible
from ray_summ.stages.locks import locked
from ray_summ.stages.prepare import Preparation, prepared_home
from ray_summ.stages.progress import log
from ray_summ.stages.run_folder import choose_run_folder, run_identity
from ray_summ.stages.sweep_folder import SweepFolder
from ray_summ.stages.train import score_baseline
from ray_summ.storage import Location
from ray_summ.training.recipe import Recipe
from ray_summ.training.recipe_files import Overrides, dotted, load_recipe, recipe_text
from ray_summ.training.shards import ShardManifest
from ray_summ.training.splits import Split, open_splits
from ray_summ.training.sweep_plan import DEFAULT_SWEEP, SweepPlan, plan_sweep
from ray_summ.training.tasks import make_task

if TYPE_CHECKING:
    from ray_summ.stages.trial import Trial


@dataclass(frozen=True)
class Sweep:
    folder: str
    model: str  # the winner's, to give to `Summarizer.load`
    report: str
    results: dict[str, Any]  # as in results.json


def sweep(
    recipe: "str | os.PathLike[str]" = DEFAULT_SWEEP,
    overrides: Overrides = (),
    *,
    output: "str | os.PathLike[str] | None" = None,
    address: str | None = None,
) -> Sweep:
    """The same call with the same `output` runs only the trials that are new, failed or unfinished."""
    plan = plan_sweep(os.fspath(recipe), overrides)
    location = choose_run_folder(os.fspath(recipe), output)
    splits_of, first = cache(open_splits), plan.trials[0].recipe
    identity = run_identity(first, splits_of(first.data))
    SweepFolder(location, plan, identity)  # refuses another sweep's folder before anything is written in it
    tasks = [make_task(planned.recipe) for planned in plan.trials]
    if not all(task.writes for task in tasks):
        raise UserError("A sweep compares summaries: add generator to stages.run.")
    test, val = (splits_of(first.data)[n].as_trained(first.data, tasks[0].example_maker(n)) for n in ("test", "val"))
    score_baseline("lead-3", test)  # finds a test split that cannot be scored before the training, not after it
    from ray_summ.stages.trial import HeldOutRows, Trial  # imports torch, which the checks above need not wait for

    rows = HeldOutRows(test, val if plan.choose_by == "rouge" else None)
    again = ("failed",) if plan.settings.early_stopping else ("failed", "stopped")
    with locked(location):
        folder, pending, preparations = SweepFolder(location, plan, identity), {}, {}
        ended = folder.outcomes()
        for planned, task in zip(plan.trials, tasks, strict=True):
            splits = splits_of(planned.recipe.data)
            name = folder.enter(planned, run_identity(planned.recipe, splits))
            if name not in ended or ended[name].status in again or folder.has_lost_model(name):
                preparation = Preparation(splits, task, prepared_home(planned.recipe, location if output else None))
                preparations[tuple(map(str, preparation.folders.values()))] = preparation
                settings = dotted(planned.recipe.model_dump(mode="json"))
                pending[name] = Trial(folder.trial(name), planned.recipe, settings, task, preparation.folders, rows)
        if pending:
            with connected(address):
                _run(plan, folder, pending, list(preparations.values()))
        folder.tidy()
        results = _report(folder, test, first)
    return Sweep(str(location), str(location / "model"), str(location / "report.html"), results)


def _run(plan: SweepPlan, folder: SweepFolder, pending: dict[str, "Trial"], preparations: list[Preparation]) -> None:
    from ray_summ.stages.tuning import run_trials

    settings, train = plan.settings, plan.trials[0].recipe.train
    gpus = settings.gpus_per_trial
    if gpus is None and train.device != "auto":
        gpus = (train.workers or 1) * (train.device == "gpu")
    memory = max(trial.task.training_bytes for trial in pending.values())
    # For all of the trials, not those that are left: other threads would round differently.
    at_once, workers = plan_trials(len(plan.trials), settings.trials_at_once, gpus, train.workers, memory)
    folder.begin()
    require_shared(folder.location)
    require_visible(*{start for trial in pending.values() for start in trial.task.starting_points})
    log.info(f"The sweep's folder is {folder.location}")
    for preparation in preparations:
        for prepared in preparation.run().values():
            require_shared(Location.of(prepared.folder))
    if settings.early_stopping and not any(map(_validates_early, pending.values())):
        raise UserError("Early stopping needs a validation before the last step: set train.validate_every.")
    folder.tidy()
    for name in pending:
        folder.reopen(name)
    log.info(f"sweep: {len(pending)} of {len(plan.trials)} trials to run, {at_once} at once, each on {workers}")
    run_trials(pending, folder, workers, at_once, settings.early_stopping)


def _validates_early(trial: "Trial") -> bool:
    settings = trial.task.stages(trial.shards["train"], trial.folder)[-1].settings
    epoch_steps = math.ceil(ShardManifest.read(trial.shards["train"]).rows / settings.batch_size)
    return (settings.validate_every or epoch_steps) < settings.epochs * epoch_steps


def _report(folder: SweepFolder, test: Split, recipe: Recipe) -> dict[str, Any]:
    outcomes = folder.outcomes()
    if (winner := winner_of(outcomes)) is None:
        cause = next((outcome.error for outcome in outcomes.values() if outcome.error), "all were stopped")
        raise UserError(f"No trial finished: {cause}")
    if folder.has_lost_model(winner):
        raise UserError(f"The best trial left, {winner}, no longer has its weights: include it in the sweep again.")
    finished = [name for name, outcome in outcomes.items() if outcome.status == "finished"]
    summaries = {name: summaries_by_id(read_predictions(str(folder.trial(name)), None)) for name in finished}
    records = list(test.records())
    results = {"test": str(test.corpus)} | sweep_results(outcomes, folder.keys, summaries, records)
    write_sweep_report(
        folder.location, results, summaries, records, _positions(folder.location / "model"), recipe_text(recipe)
    )
    scores = score_summaries(records, (summaries[winner][str(record.id)] for record in records)).to_dict()
    card = model_card(load_recipe(str(folder.trial(winner) / "recipe.yaml")), scores | {"test": results["test"]})
    (folder.location / "model" / CARD).write_bytes(card.encode())
    return results


def _positions(model: Location) -> np.ndarray | None:
    from ray_summ.models.transformer import Transformer

    with find_model(str(model)) as found:
        return None if found.is_recurrent else Transformer(found).position_table.detach().numpy()
