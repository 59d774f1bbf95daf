"""Runs trials on Ray Tune, and records those that fail or are stopped early."""

import io
import os
import tempfile
from contextlib import redirect_stdout
from types import SimpleNamespace
from typing import Any
from unittest import mock

import ray
from ray import tune
from ray.tune.schedulers import ASHAScheduler

from ray_summ.errors import RowError, UserError, first_line
from ray_summ.reports.sweep_results import Outcome
from ray_summ.stages.cluster import Workers
from ray_summ.stages.progress import log
from ray_summ.stages.sweep_folder import SweepFolder, write_outcome
from ray_summ.stages.trial import Trial
from ray_summ.training.checkpoint_store import CheckpointStore
from ray_summ.training.sweep_plan import PLACEMENT

CAUSE = "_error.json"  # Tune does not hand a trial's error to its callbacks
FIRST_RUNG = 20  # in percent of a trial's steps; the others are at 40 and 80
# The sweep's folder has its own logs and state. An interrupt must reach us, not end Tune's run as if it were done.
QUIET_TUNE = dict.fromkeys(
    ("TUNE_DISABLE_AUTO_CALLBACK_LOGGERS", "TUNE_DISABLE_SIGINT_HANDLER", "TUNE_DISABLE_STRICT_METRIC_CHECKING"), "1"
) | {"RAY_AIR_NEW_OUTPUT": "0", "TUNE_WARN_INSUFFICENT_RESOURCE_THRESHOLD_S": "inf"}


def run_trials(
    trials: dict[str, Trial], folder: SweepFolder, workers: Workers, at_once: int, early_stopping: bool
) -> None:
    # A trial's own process only waits for its workers, so it takes no CPU, and stays where it outlives them.
    here = {f"node:{ray.util.get_node_ip_address()}": 0.001}
    stored = {name: ray.put(trial) for name, trial in trials.items()}
    drive = tune.with_parameters(_drive, trials=stored, workers=workers, reports=early_stopping)
    with (
        tempfile.TemporaryDirectory() as scratch,
        mock.patch.dict(os.environ, QUIET_TUNE),
        redirect_stdout(io.StringIO()),
    ):
        tune.Tuner(
            tune.with_resources(drive, tune.PlacementGroupFactory([here])),
            param_space={"name": tune.grid_search(list(trials))},
            tune_config=tune.TuneConfig(
                max_concurrent_trials=at_once,
                scheduler=_asha(folder.outcomes()) if early_stopping else None,
                reuse_actors=not early_stopping,  # a stopped trial's workers end with its process
                trial_dirname_creator=lambda trial: trial.trial_id,
            ),
            run_config=tune.RunConfig(storage_path=scratch, verbose=0, callbacks=[_Recorder(trials, folder)]),
        ).fit()


def _drive(config: dict[str, Any], trials: dict[str, Any], workers: Workers, reports: bool) -> None:
    trial: Trial = ray.get(trials[config["name"]])

    def on_validation(percent: float, loss: float) -> None:
        if reports and percent < 100 and not _is_baseline(trial.settings):
            tune.report({"percent": percent, "loss": loss})

    (trial.folder / CAUSE).remove()
    try:
        trial.run(workers, on_validation)
    except Exception as error:
        (trial.folder / CAUSE).write_json(
            first_line(error) if isinstance(error, UserError) else RowError.internal(error).detail
        )
        raise


def _is_baseline(settings: dict[str, Any]) -> bool:
    """The others are tested against it, so it always runs to its end."""
    return settings.get(PLACEMENT) == "none"


def _asha(earlier: dict[str, Outcome]) -> Any:
    """Told of the trials that ended before an interruption, so that later ones meet the same bar."""
    scheduler = ASHAScheduler("percent", "loss", "min", max_t=100, grace_period=FIRST_RUNG, reduction_factor=2)
    for name, outcome in earlier.items():
        scheduler.on_trial_add(None, trial := SimpleNamespace(trial_id=name))
        for point in () if _is_baseline(outcome.settings) else outcome.losses:
            scheduler.on_trial_result(None, trial, {"percent": point["percent"], "loss": point["validation_loss"]})
    return scheduler


class _Recorder(tune.Callback):
    def __init__(self, trials: dict[str, Trial], folder: SweepFolder) -> None:
        self.trials, self.folder, self.ended = trials, folder, 0

    def on_trial_start(self, iteration: int, trials: Any, trial: Any, **info: Any) -> None:
        log.info(f"sweep: {trial.config['name']} starts")

    def on_trial_complete(self, iteration: int, trials: Any, trial: Any, **info: Any) -> None:
        self._end(trial.config["name"], None, trial.last_result.get("percent", 100))

    def on_trial_error(self, iteration: int, trials: Any, trial: Any, **info: Any) -> None:
        cause = self.trials[name := trial.config["name"]].folder / CAUSE
        self._end(name, cause.read_json() if cause.exists() else "its process died", 100)

    def _end(self, name: str, error: str | None, percent: float) -> None:
        trial, error = self.trials[name], error and error.partition(". See the column")[0]
        if name not in self.folder.outcomes():
            last_stage = trial.task.stages(trial.shards["train"], trial.folder)[-1].name
            losses = CheckpointStore(trial.folder / "checkpoints" / last_stage).state().history
            losses = [point for point in losses if point["percent"] <= percent]
            write_outcome(trial.folder, Outcome("failed" if error else "stopped", trial.settings, losses, error=error))
        outcome = self.folder.outcomes()[name]
        self.folder.tidy([name])
        self.ended += 1
        loss = outcome.validation_loss
        detail = f": {outcome.error}" if outcome.error else "" if loss is None else f", validation loss {loss:.4f}"
        log.info(f"sweep: {self.ended}/{len(self.trials)}, {name} {outcome.status}{detail}")
