"""The batch deployment: runs `ray_summ.batch` on one stored batch at a time, with what online requests leave."""

import asyncio
import secrets
import time
from contextlib import suppress
from typing import Any

import ray
from ray.exceptions import RayError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from ray_summ.errors import StorageError, UserError
from ray_summ.serving.batch_store import BatchStore
from ray_summ.serving.replicas import keep_to_loopback
from ray_summ.serving.schemas import Batch, BatchState
from ray_summ.serving.settings import HostedModel, ServiceSettings
from ray_summ.stages.cluster import Workers

POLL_SECONDS = 0.5
RECEIVING_SECONDS = 900
ATTEMPTS = 3  # if the job's own process dies
UNFINISHED = ("queued", "running")


class Job:
    """In a process of its own, so that ending it ends its workers, and no upload can harm the service."""

    def __init__(self) -> None:
        self.done: tuple[int, int | None] = 0, None

    def progress(self) -> tuple[int, int | None]:
        return self.done

    def run(self, store: BatchStore, batch_id: str, hosted: HostedModel, pool: Workers, options: dict[str, Any]) -> Any:
        from ray_summ.stages.batch import batch
        from ray_summ.stages.batching.run import Resources

        resources = Resources(pool=pool, yields_to_others=True, on_progress=lambda *done: setattr(self, "done", done))
        model: Any = {"model": hosted.model, "selector": hosted.selector, "preset": hosted.preset}
        try:
            output, source = str(store.output(batch_id)), str(store.input(batch_id))
            result = batch(source, output, format="jsonl", _resources=resources, **model, **options)
        except UserError as error:
            message = str(error).replace(f"{store.home / batch_id}/", "").replace(hosted.model, hosted.name)
            return {"error": message.partition(". See the column")[0]}
        except Exception as error:
            return {"error": f"A fault in ray-summ: {type(error).__name__}."}
        return {"rows": result.rows, "rows_done": result.rows, "errors": result.errors}


class Batches:
    def __init__(self, store: BatchStore, models: dict[str, tuple[HostedModel, Workers]], settings: ServiceSettings):
        keep_to_loopback()
        self.store, self.models, self.settings = store, models, settings
        self.batches: dict[str, Batch] = {}
        self.options: dict[str, dict[str, Any]] = {}
        for batch, options in sorted(store.load(), key=lambda stored: stored[0].created_at):
            self.batches[batch.id], self.options[batch.id] = batch, options
        self.running: dict[str, asyncio.Event] = {}
        self.tasks = [asyncio.ensure_future(self._work()), asyncio.ensure_future(self._expire())]

    async def reserve(self, model: str, options: dict[str, Any]) -> str | None:
        """The id under which to store an input, or None if there is no room. It expires unless it is started."""
        if len(self.batches) >= self.settings.max_batches:
            return None
        now, batch_id = time.time(), secrets.token_hex(16)
        batch = Batch(id=batch_id, model=model, state="receiving", created_at=now, expires_at=now + RECEIVING_SECONDS)
        self.batches[batch_id], self.options[batch_id] = batch, options
        await asyncio.to_thread(self.store.save, batch, options)
        return batch_id

    async def start(self, batch_id: str) -> Batch | None:
        if (batch := self.batches.get(batch_id)) and batch.state == "receiving":
            batch.state, batch.expires_at = "queued", None
            await asyncio.to_thread(self.store.save, batch.model_copy(), self.options[batch_id])
        return batch

    async def all(self) -> list[Batch]:
        return list(self.batches.values())

    async def get(self, batch_id: str) -> Batch | None:
        return self.batches.get(batch_id)

    async def cancel(self, batch_id: str) -> Batch | None:
        if (batch := self.batches.get(batch_id)) and batch.state in (*UNFINISHED, "receiving"):
            await self._end(batch, "cancelled")
        if stopped := self.running.get(batch_id):
            await stopped.wait()  # until its workers have stopped writing
        return batch

    async def delete(self, batch_id: str) -> Batch | None:
        if batch := await self.cancel(batch_id):
            await asyncio.to_thread(self.store.delete, batch_id)
            self.batches.pop(batch_id, None)
            self.options.pop(batch_id, None)
        return batch

    async def check_health(self) -> None:
        for task in self.tasks:
            if task.done():
                task.result()

    async def _work(self) -> None:
        while True:
            if batch := next((batch for batch in self.batches.values() if batch.state in UNFINISHED), None):
                batch.state, self.running[batch.id] = "running", asyncio.Event()
                outcome = await self._run(batch)
                if batch.state == "running":
                    batch = self.batches[batch.id] = batch.model_copy(update=outcome)
                    await self._end(batch, "failed" if batch.error else "finished")
                self.running.pop(batch.id).set()
            await asyncio.sleep(POLL_SECONDS / 5)

    async def _run(self, batch: Batch) -> dict[str, Any]:
        if batch.model not in self.models:
            return {"error": f"The model {batch.model} is no longer served."}
        here = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), soft=False)
        for _ in range(ATTEMPTS):
            job = ray.remote(Job).options(num_cpus=0, max_concurrency=2, scheduling_strategy=here).remote()
            try:
                result = job.run.remote(self.store, batch.id, *self.models[batch.model], self.options[batch.id])
                waiting = asyncio.ensure_future(result)
                while batch.state == "running" and not (await asyncio.wait([waiting], timeout=POLL_SECONDS))[0]:
                    batch.rows_done, batch.rows = await job.progress.remote()
                if batch.state == "running":
                    batch.rows_done, batch.rows = await job.progress.remote()
                    return await waiting
            except RayError:
                continue
            finally:
                waiting.cancel()
                ray.kill(job)
            await asyncio.sleep(2 * POLL_SECONDS)  # its workers end a moment after it
            return {}
        return {"error": "The job's process kept dying, perhaps for lack of memory: send smaller files."}

    async def _end(self, batch: Batch, state: BatchState) -> None:
        batch.state, batch.expires_at = state, time.time() + 3600 * self.settings.keep_hours
        with suppress(StorageError):  # it then runs again after a restart, and finds its work done
            await asyncio.to_thread(self.store.save, batch, self.options[batch.id])

    async def _expire(self) -> None:
        while True:
            await asyncio.sleep(2 * POLL_SECONDS)
            for batch in list(self.batches.values()):
                if batch.expires_at and batch.expires_at < time.time():
                    with suppress(StorageError):
                        await self.delete(batch.id)
