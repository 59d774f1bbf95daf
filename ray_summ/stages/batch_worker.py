"""A batch job's worker: loads the model once, then turns units into part files."""

import asyncio
import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from ray_summ.controls import Controls
from ray_summ.errors import UserError
from ray_summ.models.baselines import BASELINES
from ray_summ.records import Record, Summary
from ray_summ.stages.homes import not_shared
from ray_summ.stages.parts import PartFormat, part_name
from ray_summ.stages.spool import Unit, read_unit
from ray_summ.storage import Location
from ray_summ.summarizer import Summarizer


@dataclass(frozen=True)
class WorkOrder:
    model: str
    selector: str | None
    preset: str
    controls: Controls
    follows_queries: bool  # of the rows
    device: str
    threads: int
    spool: Location
    output: Location
    parts: PartFormat


class BatchWorker:
    def __init__(self, order: WorkOrder) -> None:
        self.order = order
        self.summarizer: Summarizer | None = None
        self.intake = asyncio.Lock()

    async def __call__(self, block: dict[str, Any]) -> dict[str, list[Any]]:
        """Calls overlap: the next unit starts to fill the engine once all of this one's rows are in it."""
        unit = Unit(**{name: int(values[0]) for name, values in block.items()})
        try:
            summarizer = self.summarizer = self.summarizer or self._load()
            if not self.order.spool.exists():
                raise UserError(not_shared(self.order.output))
        except UserError as error:  # raised here, it would reach the user wrapped in Ray's tracebacks
            return {"rows": [0], "notes": ["{}"], "refusal": [str(error)]}
        records = read_unit(self.order.spool, unit)
        summaries: list[Summary] = []
        await self.intake.acquire()
        for summary in summarizer.steps(self._jobs(records)):
            if summary:
                summaries.append(summary)
            else:
                await asyncio.sleep(0)
        parts = self.order.parts
        encoded = parts.encode([record.id for record in records], summaries)
        (self.order.output / part_name(unit, parts.suffix)).write_bytes(encoded)
        notes = Counter(summary.error.partition(":")[0] for summary in summaries if summary.error)
        truncated = sum(summary.read_fraction < 1 for summary in summaries if not summary.error)
        return {"rows": [len(unit)], "notes": [json.dumps({"errors": notes, "truncated": truncated})], "refusal": [""]}

    def _jobs(self, records: list[Record]) -> Iterator[tuple[Record, Controls]]:
        controls = self.order.controls
        try:
            for record in records:
                yield record, controls.for_record(record if self.order.follows_queries else replace(record, query=None))
        finally:
            self.intake.release()

    def _load(self) -> Summarizer:
        order = self.order
        if order.model not in BASELINES:
            import torch

            torch.set_num_threads(order.threads)
        return Summarizer.load(order.model, preset=order.preset, selector=order.selector, device=order.device)
