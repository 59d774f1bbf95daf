"""One reader for each file format, chosen by the file's suffix."""

from collections.abc import Callable
from contextlib import AbstractContextManager

from ray_summ.corpora.files import DataFile, suffix_of
from ray_summ.corpora.formats.delimited import open_delimited
from ray_summ.corpora.formats.documents import open_document, open_story
from ray_summ.corpora.formats.json_rows import open_json
from ray_summ.corpora.formats.parquet import open_parquet
from ray_summ.corpora.formats.workbook import open_workbook
from ray_summ.corpora.table import Table, Wanted

READERS: dict[str, Callable[[DataFile, Wanted], AbstractContextManager[Table]]] = {
    ".parquet": open_parquet,
    ".jsonl": open_json,
    ".ndjson": open_json,
    ".json": open_json,
    ".csv": open_delimited,
    ".tsv": open_delimited,
    **dict.fromkeys((".xlsx", ".xlsm", ".xls", ".ods"), open_workbook),
    **dict.fromkeys((".txt", ".text", ".md", ".markdown", ".vtt", ".srt"), open_document),
    ".story": open_story,
}


def holds_one_document(name: str) -> bool:
    return READERS.get(suffix_of(name), open_document) in (open_document, open_story)
