"""Runs the training loop on Ray Train, and shows its progress on the driver."""

import threading
import uuid
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from statistics import fmean
from typing import Any

import ray.train
import ray.train.torch
import torch
from ray.exceptions import RayError
from ray.train.v2._internal.callbacks.placement_group_callback import PlacementGroupCleanerCallback
from ray.util.queue import Queue
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy
from tensorboardX import SummaryWriter

from ray_summ.errors import JobError, UserError, first_line
from ray_summ.models.folders import MANIFEST
from ray_summ.models.hardware import keep_freed_memory
from ray_summ.stages.cluster import MODEL_WORKER_ENVIRONMENT, Workers, has_api_server
from ray_summ.stages.progress import Progress
from ray_summ.storage import Location
from ray_summ.training.checkpoint_store import CheckpointStore
from ray_summ.training.loop import DivergedError, StepReport, Trainer
from ray_summ.training.shards import Shards
from ray_summ.training.task import Stage, Task

Listener = Callable[[float, float], None]  # of the share of steps done, in percent, and the validation loss


@dataclass(frozen=True)
class FitJob:
    stage: Stage
    train: Location
    val: Location | None
    checkpoints: Location


class _TorchTrainer(ray.train.torch.TorchTrainer):
    def _create_default_callbacks(self) -> list[Any]:
        """Train's cleaner needs Ray's API server. Without one it does nothing but hold up the end for 12 seconds."""
        callbacks = super()._create_default_callbacks()
        return [own for own in callbacks if has_api_server() or not isinstance(own, PlacementGroupCleanerCallback)]


def fit_stages(
    task: Task, shards: dict[str, Location], workers: Workers, run: Location, on_validation: Listener | None = None
) -> dict[str, list[dict[str, float]]]:
    """Trains the stages that are not finished, and returns each one's validation losses."""
    stages, history = task.stages(shards["train"], run / "stages"), {}
    for stage in stages:
        store, is_last = CheckpointStore(run / "checkpoints" / stage.name), stage is stages[-1]
        trained = run / "model" if is_last else run / "stages" / stage.name
        if not (trained / MANIFEST).exists():  # copied last
            job = FitJob(stage, shards["train"], shards.get("val"), store.folder)
            if not store.state().finished:
                for point in store.state().history if is_last and on_validation else ():
                    on_validation(point["percent"], point["validation_loss"])  # type: ignore[misc]
                fit(job, workers, run, on_validation if is_last else None)
            store.best(store.state()).copy_folder_to(trained, last=MANIFEST)
        history[stage.name] = store.state().history
    return history


def fit(job: FitJob, workers: Workers, run: Location, on_validation: Listener | None) -> None:
    """Trains to the end, from the job's latest checkpoint if it has one."""
    # On the driver's node, so that it outlives any worker's.
    here = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), soft=False)
    messages = Queue(actor_options={"num_cpus": 0, "scheduling_strategy": here})
    scratch = run / "_ray"
    trainer = _TorchTrainer(
        _train_on_worker,
        # By reference, so that Train's controller need not import the model's libraries to pass it on.
        train_loop_config={"job": ray.put(job), "threads": workers.cpus, "messages": messages},
        scaling_config=ray.train.ScalingConfig(
            num_workers=workers.count,
            use_gpu=bool(workers.gpus),
            resources_per_worker={"CPU": workers.cpus} | ({"GPU": workers.gpus} if workers.gpus else {}),
        ),
        run_config=ray.train.RunConfig(
            name=uuid.uuid4().hex,  # a name that Ray has seen resumes silently; our checkpoints decide that
            storage_path=scratch.path,
            storage_filesystem=scratch.filesystem,
            worker_runtime_env=MODEL_WORKER_ENVIRONMENT,
            failure_config=ray.train.FailureConfig(max_failures=job.stage.settings.max_failures),
        ),
    )
    refusals: list[UserError] = []
    watcher = threading.Thread(
        target=_watch, args=(messages, job.stage.name, run / "tensorboard", refusals, on_validation), daemon=True
    )
    watcher.start()
    failure = None
    try:
        trainer.fit()
    except ray.train.TrainingFailedError as error:
        failure = error
    finally:
        messages.put(None)
        watcher.join()
        messages.shutdown()
        scratch.remove()
    if refusals and (failure or isinstance(refusals[-1], DivergedError)):
        raise refusals[-1]
    if failure:
        raise JobError(f"Training failed: {_cause(failure)}. With the same --output, it resumes.") from failure


def _cause(failure: Exception) -> str:
    errors = getattr(failure, "worker_failures", None) or {0: getattr(failure, "controller_failure", failure)}
    error = next(iter(errors.values()))
    return first_line(getattr(error, "_base_exc", error)).rstrip(".")


def _train_on_worker(config: dict[str, Any]) -> None:
    job: FitJob = ray.get(config["job"])
    torch.set_flush_denormal(True)  # gradients through long recurrences get that small, and processors crawl on them
    torch.set_num_threads(config["threads"])
    try:
        trainer = Trainer(job.stage.build(), job.stage.settings, ray.train.torch.get_device())
        keep_freed_memory()
        val = Shards(job.val) if job.val else None
        trainer.fit(Shards(job.train), val, CheckpointStore(job.checkpoints), config["messages"].put)
    except UserError as error:
        config["messages"].put(error)
        # Every rank sees a divergence, and a retry would repeat it. After other errors the other ranks would wait.
        if not isinstance(error, DivergedError):
            raise


def _watch(
    messages: Queue, name: str, logs: Location, refusals: list[UserError], on_validation: Listener | None
) -> None:
    progress, losses = Progress(f"train {name}", "steps"), []
    with suppress(RayError), logs.adding_files() as folder, SummaryWriter(str(folder)) as writer:
        while (message := messages.get()) is not None:
            if not isinstance(message, StepReport):
                refusals.append(message)
                continue
            for key in ("loss", "learning_rate", "validation_loss"):
                if (value := getattr(message, key)) is not None:
                    writer.add_scalar(f"{name}/{key}", value, message.step)
            losses.append(message.loss)
            validated = message.validation_loss is not None
            detail = f"loss {fmean(losses):.3f}" + (
                f", validation loss {message.validation_loss:.3f}" if validated else ""
            )
            if progress.update(message.step, message.total_steps, detail, force=validated):
                losses.clear()
            if message.validation_loss is not None and on_validation:
                on_validation(100 * message.step / message.total_steps, message.validation_loss)
