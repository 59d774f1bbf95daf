"""Scores predictions against references, matching their rows by id."""

import json
import os
from array import array
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ray_summ.corpora import Columns, Corpus
from ray_summ.corpora.spreadsheet import as_text_cell
from ray_summ.errors import RowError, UserError
from ray_summ.metrics.bootstrap import Difference, mean_interval, paired_difference
from ray_summ.metrics.rouge import ROUGE_TYPES, SIGNATURE, RougeScores, come_in_lines, rouge
from ray_summ.models.baselines import BASELINES, baseline_summary
from ray_summ.records import Record
from ray_summ.storage import Location
from ray_summ.text.documents import make_document
from ray_summ.text.words import count_words

_LEAST_SHARED_IDS = 0.1  # of the smaller side, so that a job run on a few rows can still be scored
_REFERENCES_SEARCHED_FOR_LINES = 200


@dataclass(frozen=True, slots=True)
class Evaluation:
    """Scores run from 0 to 100. The four named ones are mean F1, and the dictionaries use their names as keys."""

    rouge1: float
    rouge2: float
    rougeL: float
    rougeLsum: float
    count: int  # reference rows scored, the missing among them
    missing: int  # with no prediction or a failed one, and so scored zero
    no_reference: int  # reference rows left out for having no reference text
    unmatched: int  # predictions whose id is not among the references read
    words: float  # the mean length of the predictions that were scored
    signature: str
    intervals: dict[str, tuple[float, float]]
    precision: dict[str, float]
    recall: dict[str, float]
    ids: tuple[int | str, ...] = field(repr=False)
    row_scores: dict[str, NDArray[np.float64]] = field(repr=False, compare=False)  # F1, in the order of `ids`

    def to_dict(self) -> dict[str, Any]:
        """Everything but the rows, ready for JSON."""
        scalars = (*ROUGE_TYPES, "count", "missing", "no_reference", "unmatched", "words", "signature")
        return {name: getattr(self, name) for name in scalars} | {
            "intervals": {name: list(interval) for name, interval in self.intervals.items()},
            "precision": dict(self.precision),
            "recall": dict(self.recall),
        }

    def compare(self, other: "Evaluation") -> dict[str, Difference]:
        """This system's scores minus the other's, by paired bootstrap."""
        if self.ids != other.ids:
            raise UserError("The two evaluations cover different rows: score both against the same references.")
        return {name: paired_difference(self.row_scores[name], other.row_scores[name]) for name in ROUGE_TYPES}


def evaluate(
    predictions: str | os.PathLike[str],
    references: str | os.PathLike[str],
    *,
    reference_columns: Sequence[str] = (),
    id_column: str | None = None,
    text_column: str | None = None,
    limit: int | None = None,
) -> Evaluation:
    """Scores a file of predictions, a batch job's folder or a baseline's name on the first `limit` references."""
    if limit is not None and limit < 1:
        raise UserError(f"The limit is {limit}: give 1 or more, or leave it out.")
    if isinstance(reference_columns, str):
        reference_columns = [reference_columns]
    columns = Columns(text=text_column, id=id_column, references=tuple(reference_columns))
    is_baseline = predictions in BASELINES
    corpus = Corpus.open(os.fspath(references), columns, need_references=True, need_text=is_baseline, split="test")
    if is_baseline:
        predicted = baseline_predictions(str(predictions), corpus.records(limit))
    else:
        predicted = read_predictions(os.fspath(predictions), id_column)
    return score_records(predicted, corpus.records(limit))


def write_predictions(file: Location, records: Iterable[Record], summaries: Iterable[str]) -> None:
    lines = (json.dumps({"id": r.id, "summary": s}) + "\n" for r, s in zip(records, summaries, strict=True))
    file.write_bytes("".join(lines).encode())


def score_summaries(records: Sequence[Record], summaries: Iterable[str]) -> Evaluation:
    """Each summary against its record's references."""
    return score_records((Record(r.id, references=(s,)) for r, s in zip(records, summaries, strict=True)), records)


def baseline_predictions(name: str, records: Iterable[Record]) -> Iterator[Record]:
    """The baseline's summary of each record, in the form that `score_records` takes."""
    if name not in BASELINES:
        raise UserError(f"There is no baseline {name!r}: use {' or '.join(BASELINES)}.")
    return (_baseline_prediction(name, record) for record in records)


def score_records(predictions: Iterable[Record], references: Iterable[Record]) -> Evaluation:
    """A prediction's text is its `references[0]`; a failed one has none. The references are streamed."""
    summaries = summaries_by_id(predictions)
    references = iter(references)
    head = list(islice(references, _REFERENCES_SEARCHED_FOR_LINES))
    score_row = partial(
        rouge,
        split_prediction=not come_in_lines(summaries.values()),
        split_references=not come_in_lines(text for record in head for text in record.references),
    )
    reference_keys: dict[str, None] = {}
    ids, scores = [], array("d")
    matched = written = words = 0
    for record in chain(head, references):
        key = _new_key(record, reference_keys, "references")
        reference_keys[key] = None
        if key not in summaries:
            key = as_text_cell(key)  # as CSV output guards it from spreadsheets
        matched += key in summaries
        texts = [text for text in record.references if text.strip()]
        if not texts:
            continue
        if summary := summaries.get(key):
            written += 1
            words += count_words(summary)
        ids.append(record.id)
        for score in score_row(summary, texts) if summary else RougeScores():
            scores.extend(score)

    if not ids:
        raise UserError("No row of the references has a reference summary: name its column with --reference-column.")
    _check_overlap(matched, summaries, reference_keys)
    precision, recall, f1 = 100 * np.frombuffer(scores).reshape(len(ids), len(ROUGE_TYPES), 3).T  # each (types, rows)
    rouge1, rouge2, rougeL, rougeLsum = _means(f1).values()
    return Evaluation(
        rouge1,
        rouge2,
        rougeL,
        rougeLsum,
        count=len(ids),
        missing=len(ids) - written,
        no_reference=len(reference_keys) - len(ids),
        unmatched=len(summaries) - matched,
        words=words / max(written, 1),
        signature=SIGNATURE,
        intervals=dict(zip(ROUGE_TYPES, map(mean_interval, f1), strict=True)),
        precision=_means(precision),
        recall=_means(recall),
        ids=tuple(ids),
        row_scores=dict(zip(ROUGE_TYPES, f1.copy(), strict=True)),
    )


def read_predictions(location: str, id_column: str | None) -> Iterator[Record]:
    """A run's or a trial's folder stands for the predictions in it."""
    if "://" in location or os.path.isdir(location):
        inner = (Location.of(location) / name for name in ("predictions", "predictions.jsonl"))
        location = next((str(found) for found in inner if found.exists()), location)
    try:
        corpus = Corpus.open(location, Columns(id=id_column), need_text=False, split="test")
    except UserError:
        if id_column is None:
            raise
        return read_predictions(location, None)  # a batch job writes `id`, whatever its input called the column
    if not corpus.columns.references:
        raise UserError(f"{location} has no column of predictions: call that column 'summary'.")
    return corpus.records(None)


def _baseline_prediction(name: str, record: Record) -> Record:
    try:
        document = make_document(record)
    except RowError as error:
        return Record(record.id, error=error)
    return Record(record.id, references=(baseline_summary(name, document).text,))


def summaries_by_id(predictions: Iterable[Record]) -> dict[str, str]:
    summaries: dict[str, str] = {}
    for record in predictions:
        key = _new_key(record, summaries, "predictions")
        summaries[key] = record.references[0].strip() if record.references and record.error is None else ""
    if not summaries:
        raise UserError("The predictions have no rows: give a file with the columns id and summary.")
    return summaries


def _new_key(record: Record, seen: dict[str, Any], side: str) -> str:
    key = str(record.id)
    if key in seen:
        raise UserError(f"The id {key!r} is repeated in the {side}: give each row its own, or use --id-column.")
    return key


def _check_overlap(matched: int, prediction_keys: dict[str, Any], reference_keys: dict[str, Any]) -> None:
    if matched < _LEAST_SHARED_IDS * min(len(prediction_keys), len(reference_keys)):
        raise UserError(
            f"Only {matched} of {len(prediction_keys)} prediction ids (such as {next(iter(prediction_keys))!r}) are "
            f"among the references' (such as {next(iter(reference_keys))!r}): check the split and --id-column."
        )


def _means(scores: NDArray[np.float64]) -> dict[str, float]:
    return dict(zip(ROUGE_TYPES, scores.mean(axis=1).tolist(), strict=True))
