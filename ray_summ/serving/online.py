"""A model's replica: concurrent requests join its decoder's running batch."""

import asyncio
import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from queue import SimpleQueue

from ray.serve import metrics

from ray_summ.controls import Controls
from ray_summ.records import Record, Summary
from ray_summ.serving.replicas import keep_to_loopback
from ray_summ.serving.settings import HostedModel
from ray_summ.stages.worker_model import load_in_worker, use_threads
from ray_summ.summarizer import Summarizer, Ticket

SELECTING_THREADS = 4  # so that choosing from a book does not hold up a short request
FAILED_STEPS = 3
SECONDS_BUCKETS = [0.05, 0.1, 0.25, 0.5, 1, 2, 5, 10, 30, 60, 180]


class Stepper:
    """Drives a summarizer from a thread of its own. Cancelling a future frees its place at the next step.

    Only that thread may use several cores, so it loads the model too. A second team of OpenMP threads, even an idle
    one, makes the first sleep between operations.
    """

    def __init__(self, load: Callable[[], Summarizer]) -> None:
        self.failed_steps = 0  # in a row
        self._selecting = ThreadPoolExecutor(SELECTING_THREADS, initializer=use_threads, initargs=(1,))
        self._arrivals: SimpleQueue[tuple[Ticket, Future[Summary]]] = SimpleQueue()
        self.thread = threading.Thread(target=self._run, args=(load, loaded := Future[None]()), daemon=True)
        self.thread.start()
        loaded.result()

    def _run(self, load: Callable[[], Summarizer], loaded: Future[None]) -> None:
        try:
            self.summarizer = load()
        except Exception as error:
            loaded.set_exception(error)
            return
        loaded.set_result(None)
        self._step()

    def submit(self, record: Record, controls: Controls) -> Future[Summary]:
        self._selecting.submit(self._select, record, controls, future := Future[Summary]())
        return future

    def _select(self, record: Record, controls: Controls, future: Future[Summary]) -> None:
        if future.cancelled():
            return
        try:
            ticket = self.summarizer.submit(record, controls)
        except Exception as error:
            _settle(future, error)
            return
        if ticket.summary:
            _settle(future, ticket.summary)
        else:
            self._arrivals.put((ticket, future))

    def _step(self) -> None:
        live: list[tuple[Ticket, Future[Summary]]] = []
        while True:
            while not (live and self._arrivals.empty()):
                live.append(self._arrivals.get())
            failure = None
            try:
                self.summarizer.step()
            except Exception as error:  # its state is unknown, so all that it holds fails, and the replica goes on
                failure = error
                logging.getLogger("ray.serve").error(f"A step failed: {type(error).__name__}")
            self.failed_steps = self.failed_steps + 1 if failure else 0
            for ticket, future in live:
                if outcome := ticket.summary or failure:
                    _settle(future, outcome)
            for ticket, _ in (ended := [entry for entry in live if entry[1].done()]):
                self.summarizer.cancel(ticket)
            live = [entry for entry in live if not any(entry is other for other in ended)]


def _settle(future: Future[Summary], outcome: Summary | Exception) -> None:
    if future.set_running_or_notify_cancel():
        future.set_exception(outcome) if isinstance(outcome, Exception) else future.set_result(outcome)


class Online:
    def __init__(self, hosted: HostedModel, threads: int, device: str) -> None:
        keep_to_loopback()
        load = partial(
            load_in_worker, hosted.model, hosted.preset, hosted.selector, hosted.takes_query, device, threads
        )
        self.stepper, self.tags = Stepper(load), {"model": hosted.name}
        self.summaries = metrics.Counter("summ_summaries", "Summaries, by how they ended.", ("model", "finish_reason"))
        self.seconds = metrics.Histogram("summ_seconds", "Time in a replica.", SECONDS_BUCKETS, ("model",))

    async def __call__(self, record: Record, controls: Controls) -> Summary:
        started, reason = time.monotonic(), "abandoned"
        try:
            summary = await asyncio.wrap_future(self.stepper.submit(record, controls))
            reason = summary.finish_reason
            self.seconds.observe(time.monotonic() - started, self.tags)
            return summary
        finally:
            self.summaries.inc(1, self.tags | {"finish_reason": reason})

    async def check_health(self) -> None:
        if not self.stepper.thread.is_alive() or self.stepper.failed_steps >= FAILED_STEPS:
            raise RuntimeError("The decoder no longer works.")
