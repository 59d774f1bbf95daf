"""Does what is left of a batch job."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import chain

from ray_summ.errors import JobError
from ray_summ.model_choice import WITHOUT_WEIGHTS, choose_model
from ray_summ.models.baselines import BASELINES
from ray_summ.models.folders import model_revision, portable_name
from ray_summ.stages.batching.folder import BatchFolder
from ray_summ.stages.batching.intake import Input, UnitSize, source_name
from ray_summ.stages.batching.job import BatchJob, BatchResult
from ray_summ.stages.batching.rounds import run_units
from ray_summ.stages.batching.worker import WorkOrder
from ray_summ.stages.cluster import (
    Workers,
    connected,
    cpus_to_come,
    plan_workers,
    require_shared,
    require_visible,
    workers_that_fit,
)
from ray_summ.stages.locks import locked
from ray_summ.stages.progress import Progress, by_reason, log
from ray_summ.stages.spool import Unit
from ray_summ.storage import Location

GPU_SPEEDUP = 32
CHARACTERS_A_UNIT, CHARACTERS_A_UNIT_WITH_QUERIES = 8 * 2**20, 2**18  # a selector reads them all
# A worker's memory in bytes, and the rows that it summarizes in about half a minute on one core.
COSTS = {"copying": (2**28, 2048), "recurrent": (2**30, 512), "exact": (4 * 2**30, 8), "fast": (3 * 2**29, 64)}
USUAL_COST = (3 * 2**29, 32)


@dataclass(frozen=True)
class Resources:
    workers: int | None = None
    gpus: int | None = None
    address: str | None = None
    pool: Workers | None = None  # in place of the first two
    yields_to_others: bool = False  # its workers reserve no CPU, and use only what other processes leave
    on_progress: Callable[[int, int], object] | None = None  # called with the rows done and all rows


def run_batch(
    job: BatchJob,
    output: Location,
    resources: Resources = Resources(),
    retry_errors: bool = False,
) -> BatchResult:
    identity, kind = _inspect(job)
    BatchFolder(output, identity, source_name(job))  # refuses another job's folder before anything is written in it
    with locked(output) as require_held:
        folder = BatchFolder(output, identity, source_name(job))
        source = Input(job, folder, not resources.yields_to_others)
        done = _count_written(folder)
        if source.new or _units_left(folder, retry_errors)[0]:
            with connected(resources.address):
                pool = resources.pool or _plan_pool(job, kind, resources)
                require_shared(output)
                require_visible(job.model, job.selector)
                source.take_new(_unit_size(job, kind, pool))
                _summarize(source, pool, resources, retry_errors, require_held)
        errors, latest = folder.errors(), folder.manifest["latest_start"]
        failed = (
            2 * sum(errors.values()) > folder.rows or 2 * sum(folder.errors(latest).values()) > folder.rows - latest
        )
        require_held()
        folder.finish(succeeded=not failed)
    notes = [f"{folder.rows:,} rows in {output}"]
    notes += [f"{done:,} were there already"] * bool(done)
    notes += [f"errors: {by_reason(errors)}" if errors else "no errors"]
    if failed:
        raise JobError(f"Most rows failed. {'; '.join(notes)}. See the column error, then use --retry-errors.")
    log.info("; ".join(notes))
    return BatchResult(str(output), folder.rows, done, errors)


def _inspect(job: BatchJob) -> tuple[dict, str]:
    """Checks the model, the selector and the controls. Returns the job's identity and its key in `COSTS`."""
    with choose_model(job.model, job.selector, job.has_queries) as choice:
        choice.abilities.check(replace(job.controls, query="any") if job.follows_queries else job.controls)
        model, selector = choice.model, choice.selector
        identity = job.identity((model_revision(model) if model else job.model, selector and model_revision(selector)))
    if model is None:
        return identity, "recurrent" if job.has_queries or selector else "copying"
    return identity, "recurrent" if model.is_recurrent else job.preset


def _count_written(folder: BatchFolder) -> int:
    unwritten = set(folder.unwritten(unit for intake in folder.intakes for unit in intake.units))
    for intake in folder.intakes:
        if not intake.is_done or not unwritten.isdisjoint(intake.units):
            intake.is_done = False
            folder.recount(intake, [unit for unit in intake.units if unit not in unwritten])
    return folder.rows - sum(map(len, unwritten))


def _units_left(folder: BatchFolder, retry_errors: bool) -> tuple[list[Unit], set[int]]:
    """With the starts of those among them that have a part already."""
    units = [unit for intake in folder.intakes for unit in intake.units]
    again = {start for intake in folder.intakes for start in intake.errors} if retry_errors else set()
    return [*folder.unwritten(units), *(unit for unit in units if unit.start in again)], again


def _plan_pool(job: BatchJob, kind: str, resources: Resources) -> Workers:
    wants_gpus = job.model not in WITHOUT_WEIGHTS and kind != "recurrent"
    gpus = 0 if job.model in BASELINES else resources.gpus if wants_gpus else resources.gpus or 0
    present = workers_that_fit(COSTS.get(kind, USUAL_COST)[0])
    return plan_workers(resources.workers, gpus, present + cpus_to_come())


def _unit_size(job: BatchJob, kind: str, pool: Workers) -> UnitSize:
    factor = GPU_SPEEDUP if pool.gpus else 1
    characters = CHARACTERS_A_UNIT_WITH_QUERIES * factor if job.has_queries else CHARACTERS_A_UNIT
    return UnitSize(COSTS.get(kind, USUAL_COST)[1] * factor, characters, pool.count)


def _summarize(
    source: Input,
    pool: Workers,
    resources: Resources,
    retry_errors: bool,
    require_held: Callable[[], None],
) -> None:
    job, folder = source.job, source.folder
    left, again = _units_left(folder, retry_errors)
    if not left:
        return
    folder.begin()
    starts = {unit.start for unit in left}
    owners = {unit.start: intake for intake in folder.intakes for unit in intake.units if unit.start in starts}
    for intake in {intake.number: intake for intake in owners.values()}.values():
        source.restore(intake, [unit for unit in intake.units if unit.start in starts])
        intake.is_done = False  # if the job is killed, its errors are counted afresh
        folder.save(intake)
    model = job.model if job.model in WITHOUT_WEIGHTS else portable_name(job.model)
    order = WorkOrder(
        model=model,
        selector=job.selector and portable_name(job.selector),
        preset=job.preset,
        controls=job.controls,
        follows_queries=job.follows_queries,
        has_queries=job.has_queries,
        device="cuda" if pool.gpus else "cpu",
        threads=pool.cpus,
        yields_to_others=resources.yields_to_others,
        spool=folder.spool,
        parts=folder.parts,
    )
    log.info(f"summarize: {pool}")
    done, progress = folder.rows - sum(map(len, left)), Progress("summarize", "rows")
    for unit, errors in chain([(None, {})], run_units(left, again, order, pool)):
        if unit:
            done += len(unit)
            owners[unit.start].errors.pop(unit.start, None)
            owners[unit.start].errors |= {unit.start: errors} if errors else {}
        require_held()
        progress.update(done, folder.rows)
        if resources.on_progress:
            resources.on_progress(done, folder.rows)
