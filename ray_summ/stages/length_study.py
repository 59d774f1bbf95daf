"""The tables of Saito et al.: the test split summarized at each of some lengths, and at the reference's."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from statistics import fmean
from typing import Any

from ray_summ.controls import Controls
from ray_summ.corpora import Corpus
from ray_summ.evaluation import score_records, score_summaries, write_predictions
from ray_summ.metrics.openings import is_only_an_opening, opening
from ray_summ.records import Record
from ray_summ.stages.batching.job import BatchJob, Rows
from ray_summ.storage import Location
from ray_summ.text.documents import make_document
from ray_summ.text.words import count_words
from ray_summ.training.recipe import ReportSettings

REFERENCE = "reference"


@dataclass(frozen=True)
class RowsAtLengths:
    """The rows that have a reference, once for each length."""

    rows: Rows
    limit: int | None
    lengths: tuple[str, ...]

    @property
    def fingerprint(self) -> str:
        return f"{self.rows.fingerprint} {self.limit} {self.lengths}"

    def records(self, limit: int | None = None) -> Iterator[Record]:
        return islice((record for length in self.lengths for record in self.at(length)), limit)

    def at(self, length: str) -> Iterator[Record]:
        for record in self.rows.records(self.limit):
            if record.references:
                yield replace(record, words=count_words(record.references[0]) if length == REFERENCE else int(length))


def study_lengths(
    job: BatchJob, settings: ReportSettings, folder: Location, summarize: Callable[[BatchJob, Location], object]
) -> dict[str, dict[str, Any]]:
    """Leaves each length's summaries in `folder`, as a file that `evaluate` reads."""
    rows = RowsAtLengths(job.corpus, job.limit, (*map(str, settings.lengths), REFERENCE))
    figures: dict[str, dict[str, Any]] = {}
    for enforced in (True, False) if settings.unenforced else (True,):
        parts = folder / ("_enforced" if enforced else "_unenforced")
        summarize(replace(job, corpus=rows, limit=None, controls=Controls(enforced=enforced)), parts)
        written = Corpus.open(str(parts), need_text=False).records()
        for length in rows.lengths:
            asked = list(rows.at(length))
            summaries = [(*record.references, "")[0] for record in islice(written, len(asked))]
            if enforced:
                figures[length] = _figures(asked, summaries)
                write_predictions(folder / f"{length}.jsonl", asked, summaries)
            figures[length]["error" if enforced else "unenforced_error"] = _length_error(asked, summaries)
    return figures


def _figures(asked: list[Record], summaries: list[str]) -> dict[str, Any]:
    done = [(record, make_document(record).text, text) for record, text in zip(asked, summaries, strict=True) if text]
    scores = score_summaries(asked, summaries)
    if not done:
        return scores.to_dict() | {"opening": None, "only_an_opening": None}
    openings = (Record(record.id, references=(opening(source, record.words or 0),)) for record, source, _ in done)
    return scores.to_dict() | {
        "opening": score_records(openings, asked).to_dict(),
        "only_an_opening": fmean(is_only_an_opening(text, source) for _, source, text in done),
    }


def _length_error(asked: list[Record], summaries: list[str]) -> float | None:
    """The mean distance from the length asked for, on sources at least twice that long."""
    errors = [
        abs(count_words(text) - record.words)
        for record, text in zip(asked, summaries, strict=True)
        if text and record.words and count_words(make_document(record).text) >= 2 * record.words
    ]
    return fmean(errors) if errors else None
