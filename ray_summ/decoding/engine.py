"""The scheduler: requests join the running batch as soon as there is room, and leave it as soon as they finish."""

import itertools
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import torch

from ray_summ.decoding.hypothesis import Result
from ray_summ.decoding.length import Budget
from ray_summ.decoding.ranking import Ranker
from ray_summ.decoding.search import BeamSearch
from ray_summ.errors import RowError, UserError
from ray_summ.models.generator import Generator, Move, SearchSettings, Source


@dataclass(frozen=True)
class Request:
    source: Source
    settings: SearchSettings
    budget: Budget | None
    words: int | None = None  # what a model that counts down is told


@dataclass
class Running:
    request: Request
    state: Any
    search: BeamSearch

    def move(self) -> Move:
        live = self.search.live
        return Move(self.state, [h.tokens[-1] for h in live], [h.parent_row for h in live], [h.words for h in live])


class Engine:
    """One thread drives an engine at a time."""

    def __init__(self, generator: Generator) -> None:
        self.generator, self.capacity = generator, generator.capacity
        self.waiting: dict[int, Request] = {}
        self.running: dict[int, Running] = {}
        self._ids = itertools.count()
        self._ranker = Ranker()

    def __len__(self) -> int:
        return len(self.waiting) + len(self.running)

    @property
    def has_room(self) -> bool:
        return len(self) < self.capacity

    def submit(self, request: Request) -> int:
        request_id = next(self._ids)
        self.waiting[request_id] = request
        return request_id

    def cancel(self, request_id: int) -> None:
        self.waiting.pop(request_id, None)
        if running := self.running.pop(request_id, None):
            self.generator.release(running.state)

    @torch.inference_mode()
    def step(self) -> dict[int, Result | RowError]:
        """Advance every running request by one token, and return those that finished."""
        outcomes: dict[int, Result | RowError] = {}
        try:
            self._admit(outcomes)
            return outcomes | (self._advance() if self.running else {})
        except torch.OutOfMemoryError:
            if self.capacity == 1:
                raise UserError("The GPU has no memory for even one document: free some, or use the CPU.") from None
        # Outside the handler, whose traceback holds the tensors. The step may have broken off anywhere, so all restart.
        self.capacity = self.capacity // 2
        restarted = {request_id: running.request for request_id, running in self.running.items()}
        for request_id in restarted:
            self.cancel(request_id)
        self.generator.free_memory()
        self._ranker = Ranker()
        self.waiting = restarted | self.waiting
        return outcomes

    def _advance(self) -> dict[int, Result]:
        searches = [running.search for running in self.running.values()]
        scores = self.generator.advance([running.move() for running in self.running.values()])  # (rows, vocabulary)
        for search, ranking in zip(searches, self._ranker.rank(scores, searches), strict=True):
            search.advance(ranking)
        finished = {key: running.search.result for key, running in self.running.items() if running.search.result}
        for request_id in finished:
            self.cancel(request_id)
        return finished

    def run(self, requests: Iterable[Request]) -> list[Result]:
        """The results of some requests, in their order, from an engine that has no others."""
        outcomes: dict[int, Result] = {}
        ids = list(map(self.submit, requests))
        while self:
            for request_id, outcome in self.step().items():
                if isinstance(outcome, RowError):
                    raise outcome
                outcomes[request_id] = outcome
        return [outcomes[request_id] for request_id in ids]

    def _admit(self, failed: dict[int, Result | RowError]) -> None:
        while self.waiting and len(self.running) < self.capacity:
            request_id, request = next(iter(self.waiting.items()))
            try:
                state = self.generator.encode(request.source, request.words)
                self.running[request_id] = Running(
                    request, state, BeamSearch(request.source, request.settings, request.budget)
                )
            except (IndexError, ValueError) as error:  # the source's fault; a device's or memory's is not caught
                failed[request_id] = RowError.internal(error)
            del self.waiting[request_id]
