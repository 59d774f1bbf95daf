"""Runs units on Ray Data until each has its part, whatever becomes of the workers."""

import json
import uuid
from collections.abc import Iterator
from dataclasses import replace

import ray.data
from ray.exceptions import RayError

from ray_summ.errors import JobError, first_line
from ray_summ.stages.batching.worker import BatchWorker, WorkOrder
from ray_summ.stages.cluster import MODEL_WORKER_ENVIRONMENT, Workers
from ray_summ.stages.progress import log
from ray_summ.stages.spool import Unit

PLAIN_ROUNDS = 2  # after these, what is left is done a row at a time
FRUITLESS_ROUNDS = 40  # each of a unit's deadly rows takes two


def run_units(
    units: list[Unit], again: set[int], order: WorkOrder, pool: Workers
) -> Iterator[tuple[Unit, dict[str, int]]]:
    """Yields each unit with its errors, once it is written. `again` has the starts of those that have a part."""
    left, rounds, fruitless = {unit.start: unit for unit in units}, 0, 0
    trail = order.spool / f"trail-{uuid.uuid4().hex}"
    while left:
        if rounds:
            log.warning(f"summarize: workers were lost, so {sum(map(len, left.values())):,} rows are done again")
        if rounds == PLAIN_ROUNDS:
            trail.make_folder()
            order = replace(order, trail=trail)
        rounds, fruitless = rounds + 1, fruitless + 1
        if fruitless > FRUITLESS_ROUNDS:
            raise JobError("Workers keep dying: give each more memory with fewer --workers, and run the job again.")
        for report in _round(list(left.values()), again, order, pool):
            if report["refusal"]:
                raise JobError(report["refusal"])
            fruitless = 0
            yield left.pop(int(report["start"])), json.loads(report["errors"])


def _round(units: list[Unit], again: set[int], order: WorkOrder, pool: Workers) -> Iterator[dict]:
    """A dead worker is replaced, and its units are left to the next round: retried here, they could wait forever."""
    items = [vars(unit) | {"again": unit.start in again} for unit in units]
    blocks, count = ray.data.from_items(items, override_num_blocks=len(items)), min(pool.count, len(units))
    blocks.context.max_errored_blocks = -1
    blocks.context.max_consecutive_actor_init_deaths = count + 2
    in_hand = 1 if order.trail else 2
    # The workers write their own parts: a separate write task would wait for the CPUs that they hold.
    reports = blocks.map_batches(
        BatchWorker,
        fn_constructor_args=(order,),
        batch_size=None,
        compute=ray.data.ActorPoolStrategy(
            size=count, max_tasks_in_flight_per_actor=in_hand, max_concurrent_calls_per_actor=in_hand
        ),
        num_cpus=0 if order.yields_to_others else pool.cpus,
        num_gpus=pool.gpus,
        max_restarts=0,
        runtime_env=MODEL_WORKER_ENVIRONMENT,
    )
    try:
        yield from reports.iter_rows()
    except RayError as error:
        raise JobError(
            f"Workers cannot start ({first_line(error)}): check that the model fits their memory."
        ) from error
