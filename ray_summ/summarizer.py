"""The Python interface: load a model once, then summarize."""

import os
import threading
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING

from ray_summ.controls import Controls
from ray_summ.decoding.abilities import Abilities, trained_selector
from ray_summ.decoding.hypothesis import Result
from ray_summ.decoding.presets import DEFAULT_PRESET, Preset, find_preset
from ray_summ.errors import RowError, UserError
from ray_summ.model_choice import choose_model
from ray_summ.models import DEFAULT_MODEL, DEFAULT_SELECTOR
from ray_summ.models.baselines import BASELINES, baseline_summary
from ray_summ.models.folders import find_model
from ray_summ.records import Document, Record, Summary
from ray_summ.selection.extract import extract
from ray_summ.selection.relevance import Scorer
from ray_summ.selection.weighing import NoMatch, Weigher
from ray_summ.text.documents import make_document

if TYPE_CHECKING:
    from ray_summ.decoding.writer import Draft, Writer

Input = str | Sequence[tuple[str, ...]] | Record | Document
MAX_HELD_BACK = 1024  # finished summaries that wait for an earlier document


@dataclass
class Ticket:
    """A submitted document. `summary` is set when it is done."""

    summary: Summary | None = None
    draft: "Draft | None" = None
    results: dict[int, Result | None] = field(default_factory=dict)  # by request


class Summarizer:
    """Safe to share between threads, whose documents then run in one batch."""

    def __init__(
        self, model: str, preset: str, abilities: Abilities, weigher: Weigher, writer: "Writer | None"
    ) -> None:
        self.model, self.preset, self.abilities = model, preset, abilities
        self._weigher, self._writer = weigher, writer
        self._tickets: dict[int, Ticket] = {}
        self._arrivals: deque[Ticket] = deque()
        self._lock = threading.RLock()

    @classmethod
    def load(
        cls,
        model: "str | os.PathLike[str]" = DEFAULT_MODEL,
        *,
        preset: str = DEFAULT_PRESET,
        selector: "str | os.PathLike[str] | None" = None,
        device: str | None = None,
    ) -> "Summarizer":
        """`model` is a hub name, a trained model's folder, `extract`, `lead-3` or `longest-3`.

        `selector` is a cross-encoder, a sentence embedder or a trained selector's folder.
        """
        model, chosen = os.fspath(model), find_preset(preset)
        selector = os.fspath(selector) if selector else None
        weigher, writer = Weigher(None, partial(_load_scorer, selector or DEFAULT_SELECTOR, chosen, device)), None
        with choose_model(model, selector) as choice:
            if choice.model or choice.selector:
                from ray_summ.decoding import loading  # imports torch, which the others do without
                from ray_summ.models.pointer.selector import RecurrentSelector

                if trained := trained_selector(choice.model, choice.selector):
                    default = partial(_load_scorer, DEFAULT_SELECTOR, chosen, device)
                    weigher = Weigher(RecurrentSelector.load(trained), default)
                elif selector:
                    weigher.expect_queries()
                writer = loading.load_writer(choice.model, chosen, device) if choice.model else None
        return cls(model, preset, choice.abilities, weigher, writer)

    def summarize(
        self,
        text: Input,
        *,
        query: str | None = None,
        speaker: str | None = None,
        words: int | None = None,
        max_words: int | None = None,
        sentences: int | None = None,
    ) -> Summary:
        """`text` is a string or a list of (speaker, text) pairs. Raises `UserError` if it cannot be summarized."""
        controls = Controls(query, words, max_words, sentences, speaker)
        self.check(controls)
        summary = next(filter(None, self.steps([(text, controls)])))
        if summary.error:
            raise RowError(*summary.error.split(": ", 1))
        return summary

    def summarize_each(self, jobs: Iterable[tuple[Input, Controls]]) -> Iterator[Summary]:
        """`summarize_many` with controls for each text."""
        return (summary for summary in self.steps(jobs) if summary)

    def summarize_many(
        self,
        texts: Iterable[Input],
        *,
        query: str | None = None,
        speaker: str | None = None,
        words: int | None = None,
        max_words: int | None = None,
        sentences: int | None = None,
    ) -> Iterator[Summary]:
        """Lazy, and in input order. A text that cannot be summarized gets a summary with `error`."""
        if isinstance(texts, str):
            raise UserError("summarize_many takes several texts: pass a list, or call summarize.")
        controls = Controls(query, words, max_words, sentences, speaker)
        self.check(controls)
        return self.summarize_each((text, controls) for text in texts)

    def steps(self, jobs: Iterable[tuple[Input, Controls]]) -> Iterator[Summary | None]:
        """`summarize_each` with a None after each step, when a caller can do other work."""
        pending: deque[Ticket] = deque()
        jobs = iter(jobs)
        try:
            while True:
                if pending and pending[0].summary:
                    yield pending[0].summary
                    pending.popleft()
                elif (not pending or (self.has_room and len(pending) < MAX_HELD_BACK)) and (job := next(jobs, None)):
                    pending.append(self.submit(*job))
                elif pending:
                    self.step()
                    yield None
                else:
                    return
        finally:
            for ticket in pending:
                self.cancel(ticket)

    def check(self, controls: Controls) -> None:
        """Raises `UserError` for controls that this model cannot follow. Loads the selector that a query needs."""
        self.abilities.check(controls)
        if controls.query:
            self._weigher.expect_queries()

    @property
    def has_room(self) -> bool:
        return self._writer is None or len(self._writer.engine) + len(self._arrivals) < self._writer.engine.capacity

    def submit(self, text: Input, controls: Controls) -> Ticket:
        """Selects what to read, without waiting for a step. A text that cannot be summarized gets its error at once."""
        if controls.query and self.abilities.takes_controls:
            self._weigher.expect_queries()  # a selector that cannot be loaded is not this text's fault
        try:
            ticket = self._begin(make_document(text), controls)
        except NoMatch:
            return Ticket(Summary("", 0, "no_match", 0.0))
        except (MemoryError, OSError):
            raise
        except Exception as error:
            return Ticket(Summary.failed(RowError.of(error)))
        if ticket.draft:
            self._arrivals.append(ticket)
        return ticket

    def step(self) -> None:
        """Advances every submitted document by one token."""
        if self._writer is None:
            return
        with self._lock:
            engine = self._writer.engine
            while self._arrivals:
                ticket = self._arrivals.popleft()
                for part in ticket.draft.parts if ticket.draft else ():
                    ticket.results[request_id := engine.submit(part.request)] = None
                    self._tickets[request_id] = ticket
            for request_id, outcome in engine.step().items():
                if request_id in self._tickets:
                    self._finish(self._tickets.pop(request_id), request_id, outcome)

    def cancel(self, ticket: Ticket) -> None:
        with self._lock:
            ticket.draft = None
            for request_id in ticket.results:
                if self._writer and self._tickets.pop(request_id, None):
                    self._writer.engine.cancel(request_id)

    def _begin(self, document: Document, controls: Controls) -> Ticket:
        self.abilities.check(controls)
        if self.model in BASELINES:
            return Ticket(baseline_summary(self.model, document))
        if self._writer is None:
            return Ticket(extract(self._weigher.weigh(document, controls, by_trained=True, verbatim=True), controls))
        draft = self._writer.draft(document, controls, self._weigher)
        return Ticket(draft) if isinstance(draft, Summary) else Ticket(draft=draft)

    def _finish(self, ticket: Ticket, request_id: int, outcome: Result | RowError) -> None:
        if isinstance(outcome, RowError):
            self.cancel(ticket)
            ticket.summary = Summary.failed(outcome)
            return
        ticket.results[request_id] = outcome
        if ticket.draft and len(results := list(filter(None, ticket.results.values()))) == len(ticket.results):
            ticket.summary, ticket.draft = ticket.draft.summary(results), None


def _load_scorer(name: str, preset: Preset, device: str | None) -> Scorer:
    from ray_summ.decoding.loading import load_scorer

    with find_model(name) as found:
        return load_scorer(found, preset, device)
