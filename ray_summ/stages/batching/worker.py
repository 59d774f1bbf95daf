"""A batch job's worker: loads the model once, then turns units into part files."""

import asyncio
import json
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ray_summ.controls import Controls
from ray_summ.errors import RowError, UserError
from ray_summ.records import Record, Summary
from ray_summ.stages.batching.parts import Parts, count_errors
from ray_summ.stages.homes import not_shared
from ray_summ.stages.spool import Unit, read_unit
from ray_summ.stages.worker_model import load_in_worker
from ray_summ.storage import Location
from ray_summ.summarizer import Summarizer

STRIKES = 2  # one death on a row may be a lost machine


@dataclass(frozen=True)
class WorkOrder:
    model: str
    selector: str | None
    preset: str
    controls: Controls
    follows_queries: bool  # of the rows
    has_queries: bool
    device: str
    threads: int
    yields_to_others: bool
    spool: Location
    parts: Parts
    trail: Location | None = None  # where a careful worker notes the row that it is on


class BatchWorker:
    """A `UserError` is returned as a refusal: raised, it would reach the user wrapped in Ray's tracebacks."""

    def __init__(self, order: WorkOrder) -> None:
        self.order, self.refusal, self.intake = order, "", asyncio.Lock()
        try:
            if not order.spool.exists():
                raise UserError(not_shared(order.parts.folder))
            self.summarizer = self._load()
        except UserError as error:
            self.refusal = str(error)

    async def __call__(self, block: dict[str, Any]) -> dict[str, list[Any]]:
        unit = Unit(*(int(block[name][0]) for name in ("piece", "start", "stop")))
        errors, refusal = {}, self.refusal
        try:
            errors = {} if refusal else await self._write(unit, bool(block["again"][0]))
        except Exception as error:
            refusal = str(error) if isinstance(error, UserError) else f"A worker failed: {RowError.of(error).detail}"
        return {"start": [unit.start], "errors": [json.dumps(errors)], "refusal": [refusal]}

    async def _write(self, unit: Unit, again: bool) -> dict[str, int]:
        """`again` redoes the failed rows of a part that is there."""
        parts, records = self.order.parts, read_unit(self.order.spool, unit)
        rows = parts.read(unit) if again else [{"error": "not yet written"}] * len(records)
        places = [place for place, row in enumerate(rows) if row["error"]]
        records = [records[place] for place in places]
        summaries = self._one_by_one(unit, records) if self.order.trail else await self._together(records)
        for place, row in zip(places, parts.rows(records, summaries), strict=True):
            rows[place] = row
        parts.write(unit, rows)
        return count_errors(rows)

    async def _together(self, records: Sequence[Record]) -> list[Summary]:
        """Calls overlap: the next unit starts to fill the engine once all of this one's rows are in it."""

        def jobs() -> Iterator[tuple[Record, Controls]]:
            try:
                yield from map(self._job, records)
            finally:
                self.intake.release()

        summaries = []
        await self.intake.acquire()
        for summary in self.summarizer.steps(jobs()):
            if summary:
                summaries.append(summary)
            else:
                await asyncio.sleep(0)
        return summaries

    def _one_by_one(self, unit: Unit, records: Sequence[Record]) -> list[Summary]:
        """Workers have died on this unit. If one dies again, the trail says on which row."""
        assert self.order.trail
        trail = self.order.trail / f"{unit.start}.json"
        deaths: list[int] = trail.read_json() if trail.exists() else []
        summaries = []
        for place, record in enumerate(records):
            if deaths.count(place) >= STRIKES:
                detail = f"its worker died {STRIKES} times on this row, perhaps for lack of memory"
                summaries.append(Summary.failed(RowError("crashed", detail)))
            else:
                trail.write_json([*deaths, place])
                summaries += self.summarizer.summarize_each([self._job(record)])
        trail.write_json(deaths)
        return summaries

    def _job(self, record: Record) -> tuple[Record, Controls]:
        try:
            own = record if self.order.follows_queries or not record.query else replace(record, query=None)
            return record, self.order.controls.for_record(own)
        except UserError as error:
            return replace(record, error=record.error or RowError.of(error)), Controls()

    def _load(self) -> Summarizer:
        order = self.order
        if order.yields_to_others and hasattr(os, "SCHED_IDLE"):
            for thread in os.listdir("/proc/self/task"):
                os.sched_setscheduler(int(thread), os.SCHED_IDLE, os.sched_param(0))
        return load_in_worker(order.model, order.preset, order.selector, order.has_queries, order.device, order.threads)
