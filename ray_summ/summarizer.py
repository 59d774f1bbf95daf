"""The Python interface: load a model once, then summarize."""

import os
import threading
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from ray_summ.controls import Controls
from ray_summ.decoding.abilities import Abilities
from ray_summ.decoding.hypothesis import Result
from ray_summ.decoding.presets import DEFAULT_PRESET, find_preset
from ray_summ.errors import RowError, UserError
from ray_summ.models import DEFAULT_MODEL
from ray_summ.models.baselines import BASELINES, join_spans
from ray_summ.models.folders import find_model
from ray_summ.records import Document, Record, Span, Summary
from ray_summ.text.documents import make_document
from ray_summ.text.words import count_words

if TYPE_CHECKING:
    from ray_summ.decoding.writer import Writer

Input = str | Sequence[tuple[str, str]] | Record | Document
MAX_HELD_BACK = 1024  # finished summaries that wait for an earlier document


@dataclass
class Ticket:
    """A submitted document. `summary` is set when it is done."""

    summary: Summary | None = None
    request_id: int | None = None
    read_fraction: float = 1.0
    evidence: tuple[Span, ...] = ()
    short_source: str = ""  # the source, if it is its own length that limits the summary

    def finish(self, outcome: Result | RowError) -> None:
        if isinstance(outcome, RowError):
            self.summary = Summary.failed(outcome)
            return
        text, reason = outcome.hypothesis.text, outcome.finish_reason
        if reason == "cut" and self.short_source and outcome.hypothesis.words >= count_words(self.short_source):
            text, reason = self.short_source, "length"  # no sentence is shorter than the source, so that is the summary
        text = " ".join(text.split())
        self.summary = Summary(text, count_words(text), reason, self.read_fraction, self.evidence)


class Summarizer:
    """Safe to share between threads, whose documents then run in one batch."""

    def __init__(self, model: str, preset: str, writer: "Writer | None") -> None:
        self.model, self.preset = model, preset
        self._writer = writer
        self._tickets: dict[int, Ticket] = {}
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
        """`model` is a hub name, a trained model's folder, `lead-3` or `longest-3`.

        `selector` is a trained selector's folder, to take the place of a pointer-generator's own.
        """
        model, chosen = os.fspath(model), find_preset(preset)
        selector = os.fspath(selector) if selector else None
        if model in BASELINES:
            if selector:
                raise UserError(f"{model} takes no selector: leave it out.")
            return cls(model, preset, None)
        with find_model(model) as found:
            Abilities.of(found, selector)  # refuses a wrong choice before the slow import
            from ray_summ.decoding.loading import load_writer  # imports torch, which the baselines do without

            return cls(model, preset, load_writer(found, chosen, device, selector))

    def summarize(
        self,
        text: Input,
        *,
        query: str | None = None,
        words: int | None = None,
        max_words: int | None = None,
        sentences: int | None = None,
    ) -> Summary:
        """`text` is a string or a list of (speaker, text) pairs. Raises `UserError` if it cannot be summarized."""
        controls = Controls(query, words, max_words, sentences)
        self.check(controls)
        summary = next(filter(None, self.steps([(text, controls)])))
        if summary.error:
            raise RowError(*summary.error.split(": ", 1))
        return summary

    def summarize_many(
        self,
        texts: Iterable[Input],
        *,
        query: str | None = None,
        words: int | None = None,
        max_words: int | None = None,
        sentences: int | None = None,
    ) -> Iterator[Summary]:
        """Lazy, and in input order. A text that cannot be summarized gets a summary with `error`."""
        if isinstance(texts, str):
            raise UserError("summarize_many takes several texts: pass a list, or call summarize.")
        controls = Controls(query, words, max_words, sentences)
        self.check(controls)
        return (summary for summary in self.steps((text, controls) for text in texts) if summary)

    def steps(self, jobs: Iterable[tuple[Input, Controls]]) -> Iterator[Summary | None]:
        """`summarize_many` with controls for each text, and a None after each step, when a caller can do other work.

        A record's own `words` take precedence, up to `max_words`.
        """
        pending: deque[Ticket] = deque()
        jobs = iter(jobs)
        try:
            while True:
                if pending and pending[0].summary:
                    yield pending[0].summary
                    pending.popleft()
                elif (not pending or (self._has_room and len(pending) < MAX_HELD_BACK)) and (job := next(jobs, None)):
                    pending.append(self._submit_or_fail(*job))
                elif pending:
                    self._step()
                    yield None
                else:
                    return
        finally:
            for ticket in pending:
                self._cancel(ticket)

    def check(self, controls: Controls) -> None:
        """Raises `UserError` for controls that this model cannot follow."""
        if self._writer:
            self._writer.abilities.check(controls)
        elif controls.query or controls.sets_length:
            raise UserError(f"{self.model} always takes three sentences: leave out the query and the length.")

    @property
    def _has_room(self) -> bool:
        return self._writer is None or self._writer.engine.has_room

    def _submit_or_fail(self, text: Input, controls: Controls) -> Ticket:
        try:
            return self._submit(text, controls)
        except UserError as error:
            return Ticket(Summary.failed(error if isinstance(error, RowError) else RowError("controls", str(error))))
        except Exception as error:
            return Ticket(Summary.failed(RowError.internal(error)))

    def _submit(self, text: Input, controls: Controls) -> Ticket:
        document = make_document(text)
        if isinstance(text, Record) and text.words:
            words = min(text.words, controls.max_words or text.words)
            controls = replace(controls, words=words, max_words=None, sentences=None)
        self.check(controls)
        if self._writer is None:
            spans = BASELINES[self.model](document)
            summary = join_spans(document, spans)
            evidence = tuple(Span(start, end, 1.0) for start, end in spans)
            return Ticket(Summary(summary, count_words(summary), "stop", 1.0, evidence))
        with self._lock:
            request, evidence = self._writer.request(document, controls)
            request_id = self._writer.engine.submit(request)
            ticket = self._tickets[request_id] = Ticket(None, request_id, request.source.read_fraction, evidence)
            if request.budget and ticket.read_fraction == 1 and request.budget.ceiling == count_words(document.text):
                ticket.short_source = document.text
            return ticket

    def _step(self) -> None:
        assert self._writer
        with self._lock:
            for request_id, outcome in self._writer.engine.step().items():
                self._tickets.pop(request_id).finish(outcome)

    def _cancel(self, ticket: Ticket) -> None:
        if self._writer and ticket.request_id is not None:
            with self._lock:
                self._writer.engine.cancel(ticket.request_id)
                self._tickets.pop(ticket.request_id, None)
