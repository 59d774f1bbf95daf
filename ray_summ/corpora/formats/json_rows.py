"""JSON files: an array of rows, a row on each line, or an object of columns."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import zip_longest
from typing import Any

from ray_summ.corpora.charsets import UNICODE
from ray_summ.corpora.files import DataFile
from ray_summ.corpora.formats.json_stream import DECODER, JsonStream
from ray_summ.corpora.table import BadRow, Row, Table, Wanted
from ray_summ.errors import RowError, UserError, first_line

_ARRAY = re.compile(r"\s*\[\s*[{\]]")
_INDENTED_OBJECT = re.compile(r'\s*\{[ \t]*[\r\n]\s*"')
_COLUMNS = re.compile(r'\s*\{\s*"[^"]*"\s*:\s*\{\s*"\d+"\s*:')


@contextmanager
def open_json(file: DataFile, wanted: Wanted) -> Iterator[Table]:
    with file.open_text(UNICODE) as text:
        head = text.read(4096)
    named_json = file.suffix == ".json"
    if named_json and _COLUMNS.match(head):
        offsets = _column_offsets(file)
        yield Table(_zip_columns(file, {name: at for name, at in offsets.items() if wanted(name)}), list(offsets))
    elif _ARRAY.match(head) or _INDENTED_OBJECT.match(head) or (named_json and head.lstrip().startswith("[")):
        yield Table(_as_row(value, "item", number, file) for number, value in enumerate(_values(file), 1))
    else:
        yield Table(_line_rows(file))


@contextmanager
def _open_stream(file: DataFile) -> Iterator[JsonStream]:
    with file.open_text(UNICODE) as text:
        yield JsonStream(text, str(file))


def _values(file: DataFile) -> Iterator[Any]:
    with _open_stream(file) as stream:
        while start := stream.peek():
            yield from stream.elements() if start == "[" else [stream.value()]


def _line_rows(file: DataFile) -> Iterator[Row]:
    with file.open_text(UNICODE) as text:
        for number, line in enumerate(text, 1):
            # Files that were joined end to end keep their byte-order marks.
            if line := line.lstrip("\ufeff").strip():
                try:
                    yield _as_row(DECODER.decode(line), "line", number, file)
                except (ValueError, RecursionError) as error:
                    cause = first_line(error).partition(": line")[0].removesuffix(" at")
                    yield BadRow(RowError("malformed_row", f"line {number} of {file.name} is not valid JSON: {cause}"))


def _as_row(value: Any, unit: str, number: int, file: DataFile) -> Row:
    if isinstance(value, dict):
        return value
    return BadRow(RowError("malformed_row", f"{unit} {number} of {file.name} is not a JSON object"))


def _column_offsets(file: DataFile) -> dict[str, int]:
    offsets = {}
    with _open_stream(file) as stream:
        for name in stream.members():
            offsets[name] = stream.offset
            for _ in stream.members():
                stream.value()
        stream.expect_end()
    return offsets


def _column(file: DataFile, offset: int) -> Iterator[tuple[str, Any]]:
    with _open_stream(file) as stream:
        stream.skip_to(offset)
        for row_key in stream.members():
            yield row_key, stream.value()


def _zip_columns(file: DataFile, offsets: dict[str, int]) -> Iterator[Row]:
    """Each column has its own stream through the file, so that none is held in memory."""
    for cells in zip_longest(*(_column(file, offset) for offset in offsets.values()), fillvalue=(None, None)):
        row_keys, values = zip(*cells, strict=True)
        if len(set(row_keys)) > 1:
            raise UserError(f"The columns of {file} do not list the same rows in order. Save it as JSON Lines.")
        yield dict(zip(offsets, values, strict=True))
