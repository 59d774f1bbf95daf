"""ray-summ batch"""

from typing import Annotated

from typer import Argument, Option

from ray_summ.cli.shared import (
    Address,
    IdColumn,
    Limit,
    MaxWords,
    Model,
    Preset,
    Query,
    Selector,
    Sentences,
    Speaker,
    TextColumn,
    Words,
)
from ray_summ.decoding.presets import DEFAULT_PRESET
from ray_summ.models import DEFAULT_MODEL


def batch(
    input: Annotated[str, Argument(help="A file, folder, glob, cloud URI or hub dataset.")],
    output: Annotated[str, Option(help="The folder for the part files.")],
    model: Model = DEFAULT_MODEL,
    preset: Preset = DEFAULT_PRESET,
    selector: Selector = None,
    query: Query = None,
    speaker: Speaker = None,
    words: Words = None,
    max_words: MaxWords = None,
    sentences: Sentences = None,
    format: Annotated[str, Option(help="parquet, jsonl or csv.")] = "parquet",
    evidence: Annotated[bool, Option("--evidence", help="Add the source spans that each summary rests on.")] = False,
    limit: Limit = None,
    text_column: TextColumn = None,
    id_column: IdColumn = None,
    query_column: Annotated[str | None, Option(help="A column with each row's query.")] = None,
    words_column: Annotated[str | None, Option(help="A column with each row's --words.")] = None,
    max_words_column: Annotated[str | None, Option(help="A column with each row's --max-words.")] = None,
    sentences_column: Annotated[str | None, Option(help="A column with each row's --sentences.")] = None,
    speaker_column: Annotated[
        str | None, Option(help="With --group-by, who wrote each message. Otherwise each row's --speaker.")
    ] = None,
    group_by: Annotated[str | None, Option(help="For a row a message: the column of conversations.")] = None,
    order_by: Annotated[str | None, Option(help="The column that orders a conversation's messages.")] = None,
    keep_columns: Annotated[
        list[str] | None, Option("--keep-column", help="An input column to copy to the output. May be repeated.")
    ] = None,
    retry_errors: Annotated[bool, Option("--retry-errors", help="Redo the rows that failed before.")] = False,
    workers: Annotated[int | None, Option(help="By default, one for each GPU, or else for each CPU.")] = None,
    gpus: Annotated[int | None, Option(help="GPUs for the whole job. By default, all.")] = None,
    address: Address = None,
) -> None:
    """Summarize a corpus on Ray."""
    arguments = dict(locals())
    from ray_summ.stages.batch import batch

    result = batch(**arguments)
    print(result.output)
