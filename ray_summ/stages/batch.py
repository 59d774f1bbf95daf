"""Batch, on Ray Data: a corpus to a folder of summaries."""

import json
import os
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from typing import Protocol

import ray.data

from ray_summ.controls import Controls
from ray_summ.corpora import Columns, Corpus
from ray_summ.decoding.presets import DEFAULT_PRESET, find_preset
from ray_summ.errors import UserError
from ray_summ.model_choice import choose_model
from ray_summ.models import DEFAULT_MODEL
from ray_summ.models.baselines import BASELINES
from ray_summ.models.folders import find_model, model_revision, portable_name
from ray_summ.records import Record
from ray_summ.stages.batch_folder import BatchFolder
from ray_summ.stages.batch_worker import BatchWorker, WorkOrder
from ray_summ.stages.cluster import (
    MODEL_WORKER_ENVIRONMENT,
    Workers,
    connected,
    plan_workers,
    require_shared,
    workers_that_fit,
)
from ray_summ.stages.homes import lasting
from ray_summ.stages.parts import FORMATS, PartFormat
from ray_summ.stages.progress import Progress, by_reason, log
from ray_summ.stages.spool import Spool, Unit, write_spool
from ray_summ.storage import Location
from ray_summ.text.documents import require_some_document

PIECE_ROWS = 2048
# A unit is what a killed worker loses: about a minute of work.
CPU_UNIT_ROWS, GPU_UNIT_ROWS = 48, 1024
BASELINE_BYTES, RECURRENT_BYTES, QUANTIZED_BYTES, EXACT_BYTES = 2**28, 2**30, 2 * 2**30, 4 * 2**30  # for a worker


class Rows(Protocol):
    """A `Corpus`, or rows derived from one."""

    @property
    def fingerprint(self) -> str: ...

    def records(self, limit: int | None = None) -> Iterator[Record]: ...


@dataclass(frozen=True)
class BatchResult:
    output: str
    rows: int
    skipped: int  # rows that an earlier run of the same job had written
    errors: dict[str, int]  # by reason, among the others
    truncated: int  # rows that the model could not read to the end, among the others


@dataclass(frozen=True)
class BatchJob:
    corpus: Rows
    model: str
    preset: str = DEFAULT_PRESET
    controls: Controls = Controls()  # noqa: RUF009 (it is frozen)
    follows_queries: bool = False
    limit: int | None = None
    format: str = "parquet"
    evidence: bool = False
    selector: str | None = None


def batch(
    input: "str | os.PathLike[str]",
    output: "str | os.PathLike[str]",
    *,
    model: "str | os.PathLike[str]" = DEFAULT_MODEL,
    preset: str = DEFAULT_PRESET,
    selector: "str | os.PathLike[str] | None" = None,
    query: str | None = None,
    words: int | None = None,
    max_words: int | None = None,
    sentences: int | None = None,
    format: str = "parquet",
    evidence: bool = False,
    limit: int | None = None,
    text_column: str | None = None,
    id_column: str | None = None,
    query_column: str | None = None,
    words_column: str | None = None,
    workers: int | None = None,
    gpus: int | None = None,
    address: str | None = None,
) -> BatchResult:
    """Summarizes every row of `input` into the folder `output`. The same call again does only what is left."""
    if format not in FORMATS:
        raise UserError(f"There is no format {format!r}: choose {', '.join(FORMATS)}.")
    for name, value, least in (("limit", limit, 1), ("workers", workers, 1), ("gpus", gpus, 0)):
        if value is not None and value < least:
            raise UserError(f"{name} is {value}: give {least} or more, or leave it out.")
    find_preset(preset)
    controls = Controls(query, words, max_words, sentences)
    folder = lasting(output)
    corpus = Corpus.open(input, Columns(text_column, id_column, (), query_column, words_column), ignoring=folder)
    require_some_document(corpus.records(limit), str(corpus))
    name = os.fspath(model)
    selector = os.fspath(selector) if selector else None
    asked = replace(controls, query=query or query_column)
    with choose_model(name, selector) as choice:
        choice.abilities.check(asked)
    job = BatchJob(corpus, name, preset, controls, query_column is not None, limit, format, evidence, selector)
    return run_batch(job, folder, workers, gpus, address)


def run_batch(
    job: BatchJob,
    output: Location,
    workers: int | None = None,
    gpus: int | None = None,
    address: str | None = None,
    pool: Workers | None = None,
) -> BatchResult:
    identity = {
        "input": job.corpus.fingerprint,
        "limit": job.limit,
        "model": job.model if job.model in BASELINES else model_revision(job.model),
        "selector": job.selector and model_revision(job.selector),
        "preset": job.preset,
        "set of controls": asdict(job.controls) | {"follows_queries": job.follows_queries},
        "format": job.format,
        "evidence setting": job.evidence,
    }
    folder = BatchFolder(output, identity)
    if folder.is_finished:
        result = BatchResult(str(output), folder.rows, folder.rows, {}, 0)
    else:
        with connected(address):
            pool = pool or _plan_pool(job, workers, gpus)
            with folder.working() as scratch:
                require_shared(output)
                spool = write_spool(job.corpus.records(job.limit), scratch, PIECE_ROWS)
                largest = PIECE_ROWS if job.model in BASELINES else GPU_UNIT_ROWS if pool.gpus else CPU_UNIT_ROWS
                result = _summarize(job, folder.plan(spool, pool.count, largest), spool, output, pool)
    notes = [f"{result.rows:,} rows in {output}"]
    notes += [f"{result.skipped:,} were there already"] * bool(result.skipped)
    notes += [f"{result.truncated:,} were too long to read to the end (see read_fraction)"] * bool(result.truncated)
    notes += [f"errors: {by_reason(result.errors)}"] * bool(result.errors)
    log.info("; ".join(notes))
    return result


def _plan_pool(job: BatchJob, workers: int | None, gpus: int | None) -> Workers:
    if job.model in BASELINES:
        return plan_workers(workers, 0, workers_that_fit(BASELINE_BYTES))
    with find_model(job.model) as found:
        if found.is_recurrent:
            return plan_workers(workers, gpus or 0, workers_that_fit(RECURRENT_BYTES))
    return plan_workers(workers, gpus, workers_that_fit(EXACT_BYTES if job.preset == "exact" else QUANTIZED_BYTES))


def _summarize(job: BatchJob, units: list[Unit], spool: Spool, output: Location, pool: Workers) -> BatchResult:
    if not units:
        return BatchResult(str(output), spool.rows, spool.rows, {}, 0)
    pool = replace(pool, count=min(pool.count, len(units)))
    log.info(f"summarize: {pool}")
    parts, device = PartFormat(job.format, spool.integer_ids, job.evidence), "cuda" if pool.gpus else "cpu"
    model = job.model if job.model in BASELINES else portable_name(job.model)
    selector = job.selector and portable_name(job.selector)
    order = WorkOrder(
        model, selector, job.preset, job.controls, job.follows_queries, device, pool.cpus, spool.folder, output, parts
    )
    # The workers write their own parts: a separate write task would wait for the CPUs that they hold.
    reports = ray.data.from_items([vars(unit) for unit in units], override_num_blocks=len(units)).map_batches(
        BatchWorker,
        fn_constructor_args=(order,),
        batch_size=None,
        compute=ray.data.ActorPoolStrategy(
            size=pool.count, max_tasks_in_flight_per_actor=2, max_concurrent_calls_per_actor=2
        ),
        num_cpus=pool.cpus,
        num_gpus=pool.gpus,
        runtime_env=MODEL_WORKER_ENVIRONMENT,
    )
    done = skipped = spool.rows - sum(map(len, units))
    errors: Counter[str] = Counter()
    truncated, progress = 0, Progress("summarize", "rows")
    progress.update(done, spool.rows)
    for report in reports.iter_rows():
        if report["refusal"]:
            raise UserError(report["refusal"])
        notes = json.loads(report["notes"])
        errors.update(notes["errors"])
        truncated += notes["truncated"]
        done += report["rows"]
        progress.update(done, spool.rows)
    return BatchResult(str(output), spool.rows, skipped, dict(errors), truncated)
