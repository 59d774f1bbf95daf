"""Batch, on Ray Data: a corpus to a folder of summaries."""

import os
from collections.abc import Sequence

from ray_summ.controls import Controls
from ray_summ.corpora import Columns, Corpus
from ray_summ.decoding.presets import DEFAULT_PRESET, find_preset
from ray_summ.errors import UserError
from ray_summ.models import DEFAULT_MODEL
from ray_summ.models.baselines import BASELINES
from ray_summ.stages.batching.job import BatchJob, BatchResult
from ray_summ.stages.batching.parts import FORMATS
from ray_summ.stages.batching.run import Resources, run_batch
from ray_summ.stages.homes import lasting
from ray_summ.text.documents import require_some_document


def batch(
    input: "str | os.PathLike[str]",
    output: "str | os.PathLike[str]",
    *,
    model: "str | os.PathLike[str]" = DEFAULT_MODEL,
    preset: str = DEFAULT_PRESET,
    selector: "str | os.PathLike[str] | None" = None,
    query: str | None = None,
    speaker: str | None = None,
    words: int | None = None,
    max_words: int | None = None,
    sentences: int | None = None,
    format: str = "parquet",
    evidence: bool = False,
    limit: int | None = None,
    text_column: str | None = None,
    id_column: str | None = None,
    query_column: str | None = None,
    speaker_column: str | None = None,
    words_column: str | None = None,
    max_words_column: str | None = None,
    sentences_column: str | None = None,
    keep_columns: Sequence[str] = (),
    group_by: str | None = None,
    order_by: str | None = None,
    retry_errors: bool = False,
    workers: int | None = None,
    gpus: int | None = None,
    address: str | None = None,
    _resources: Resources | None = None,  # the service's, in place of the three above
) -> BatchResult:
    """Summarizes every row of `input` into the folder `output`. The same call again does only what is left."""
    if format not in FORMATS:
        raise UserError(f"There is no format {format!r}: choose {', '.join(FORMATS)}.")
    for name, value, least in (("limit", limit, 1), ("workers", workers, 1), ("gpus", gpus, 0)):
        if value is not None and value < least:
            raise UserError(f"{name} is {value}: give {least} or more, or leave it out.")
    find_preset(preset)
    controls = Controls(query, words, max_words, sentences, speaker)
    if order_by and not group_by:
        raise UserError("--order-by orders the messages of a conversation: add --group-by, or leave it out.")
    if group_by and (id_column or not speaker_column):
        raise UserError("--group-by gives the id, and needs --speaker-column for who wrote each message.")
    own_controls = words_column or max_words_column or sentences_column or (speaker_column and not group_by)
    if own_controls and model in BASELINES:
        raise UserError(f"{model} always takes three sentences: leave out the controls, or use the model extract.")
    kept = tuple(dict.fromkeys([keep_columns] if isinstance(keep_columns, str) else keep_columns or ()))
    columns = Columns(
        text=text_column,
        id=id_column,
        query=query_column,
        words=words_column,
        max_words=max_words_column,
        sentences=sentences_column,
        speaker=speaker_column,
        kept=(group_by, order_by or group_by, *kept) if group_by else kept,
    )
    folder = lasting(output)
    corpus = Corpus.open(input, columns, ignoring=folder)
    require_some_document(corpus.records(limit), str(corpus))
    job = BatchJob(
        corpus=corpus,
        model=os.fspath(model),
        preset=preset,
        controls=controls,
        follows_queries=query_column is not None,
        limit=limit,
        format=format,
        evidence=evidence,
        selector=os.fspath(selector) if selector else None,
        kept=kept,
        grouped=bool(group_by),
        ordered=bool(order_by),
    )
    return run_batch(job, folder, _resources or Resources(workers, gpus, address), retry_errors)
