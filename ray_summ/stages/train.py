"""The main job: prepare, train, summarize the test split and score it."""

import os
from dataclasses import dataclass
from functools import partial
from typing import Any

from ray_summ.corpora import Corpus
from ray_summ.evaluation import Evaluation, baseline_predictions, score_records
from ray_summ.models.baselines import BASELINES
from ray_summ.models.folders import CARD
from ray_summ.reports.model_card import model_card
from ray_summ.reports.run_report import Sample, render_run_report
from ray_summ.stages.batching.job import BatchJob
from ray_summ.stages.batching.run import Resources, run_batch
from ray_summ.stages.cluster import Workers, connected, plan_workers, require_shared, require_visible
from ray_summ.stages.length_study import study_lengths
from ray_summ.stages.locks import locked
from ray_summ.stages.prepare import Preparation, prepared_home
from ray_summ.stages.progress import log
from ray_summ.stages.run_folder import METRICS, begin_run, check_run_folder, choose_run_folder
from ray_summ.storage import Location
from ray_summ.text.documents import make_document
from ray_summ.training.recipe import TrainSettings
from ray_summ.training.recipe_files import DEFAULT_RECIPE, Overrides, load_recipe, recipe_text
from ray_summ.training.splits import Split, open_splits
from ray_summ.training.tasks import make_task

SAMPLES_SHOWN = 10


@dataclass(frozen=True)
class Run:
    folder: str
    model: str  # the folder to give to `Summarizer.load`
    metrics: dict[str, Any]  # as in metrics.json
    samples: list[Sample]


def train(
    recipe: "str | os.PathLike[str]" = DEFAULT_RECIPE,
    overrides: Overrides = (),
    *,
    output: "str | os.PathLike[str] | None" = None,
    address: str | None = None,
) -> Run:
    """The same call with the same `output` resumes an interrupted run."""
    settings = load_recipe(os.fspath(recipe), overrides)
    splits = open_splits(settings.data)
    run = choose_run_folder(os.fspath(recipe), output)
    check_run_folder(run, settings, splits)
    task = make_task(settings)
    test = splits["test"].as_trained(settings.data, task.example_maker("test")) if "test" in splits else None
    # Scoring the baselines first finds a test split that cannot be scored before the training, not after it.
    baselines = {name: score_baseline(name, test).to_dict() for name in BASELINES} if test else {}
    preparation = Preparation(splits, task, prepared_home(settings, run if output else None))
    with locked(run), connected(address):
        check_run_folder(run, settings, splits)  # again: another job may have had it meanwhile
        workers = _plan_training(settings.train)
        require_visible(*task.starting_points)
        begin_run(run, settings, splits)
        require_shared(run)
        log.info(f"The run's folder is {run}")
        for prepared in preparation.run().values():
            require_shared(Location.of(prepared.folder))
        log.info(f"train: {workers}")
        metrics: dict[str, Any] = {"preset": settings.decode.preset}
        from ray_summ.stages.fit import fit_stages  # imports torch, which the checks above need not wait for

        metrics["validation"] = fit_stages(task, preparation.folders, workers, run)
        samples: list[Sample] = []
        if test:
            job = BatchJob(test, str(run / "model"), settings.decode.preset, follows_queries=task.follows_queries)
            summarize = partial(run_batch, resources=Resources(gpus=None if workers.gpus else 0))
            metrics |= {"test": str(test.corpus)} | task.study(run / "model", preparation.folders)
            if task.writes:
                summarize(job, run / "predictions")
                scored, samples = _score_predictions(run / "predictions", test)
                metrics = scored.to_dict() | {"baselines": baselines} | metrics
                if task.counts_down:
                    metrics["lengths"] = study_lengths(job, settings.report, run / "lengths", summarize)
    (run / "model" / CARD).write_bytes(model_card(settings, metrics).encode())
    (run / "report.html").write_bytes(render_run_report(run.name, metrics, samples, recipe_text(settings)).encode())
    (run / METRICS).write_json(metrics)  # last: it marks the run as finished
    return Run(str(run), str(run / "model"), metrics, samples)


def score_baseline(name: str, test: Split) -> Evaluation:
    return score_records(baseline_predictions(name, test.records()), test.records())


def _plan_training(settings: TrainSettings) -> Workers:
    if settings.device != "cpu":
        whole_cluster = plan_workers(None, None, 1)
        if settings.device == "gpu" or whole_cluster.gpus:
            return plan_workers(settings.workers, settings.workers or whole_cluster.count, 1)
    return plan_workers(settings.workers, 0, 1)


def _score_predictions(folder: Location, test: Split) -> tuple[Evaluation, list[Sample]]:
    predictions = Corpus.open(str(folder), need_text=False)
    samples = [
        Sample(str(record.id), make_document(record).text, record.references[0], predicted.references[0], record.query)
        for record, predicted in zip(test.records(SAMPLES_SHOWN), predictions.records(), strict=False)
        if record.references and predicted.references
    ]
    return score_records(predictions.records(), test.records()), samples
