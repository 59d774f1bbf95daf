"""CSV and TSV files."""

import csv
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, islice

from ray_summ.corpora.files import DataFile
from ray_summ.corpora.spreadsheet import from_text_cell
from ray_summ.corpora.table import HEADER_SEARCH_ROWS, BadRow, Row, Table, Wanted
from ray_summ.errors import RowError, UserError
from ray_summ.records import MAX_DOCUMENT_CHARACTERS

_HEADER_CHARACTERS = 20_000


@dataclass(frozen=True)
class _Header:
    line: int  # from 1
    delimiter: str
    names: list[str]
    spaced: bool  # a space follows each delimiter


@contextmanager
def open_delimited(file: DataFile, wanted: Wanted) -> Iterator[Table]:
    # Above the longest document, so that an overlong one is reported as such, under its own id.
    csv.field_size_limit(max(csv.field_size_limit(), 16 * MAX_DOCUMENT_CHARACTERS))
    with file.open_text() as text:
        head = list(islice(text, HEADER_SEARCH_ROWS))
        header = _find_header(head, "\t" if file.suffix == ".tsv" else ",", wanted)
        if header is None:
            yield Table(iter(()))
        else:
            yield Table(_rows(chain(head[header.line :], text), header, file.name), header.names)


def _find_header(lines: list[str], usual_delimiter: str, wanted: Wanted) -> _Header | None:
    """The line that names the most columns. Titles and notes may stand above it."""
    candidates = []
    for number, line in enumerate(lines, 1):
        line = line[:_HEADER_CHARACTERS].rstrip("\r\n")
        try:
            delimiter = csv.Sniffer().sniff(line.replace('"', ""), delimiters=",;\t|").delimiter
        except csv.Error:  # one column
            delimiter = usual_delimiter
        names = [name.strip() for name in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))]
        if any(names):
            candidates.append(_Header(number, delimiter, names, spaced=f"{delimiter} " in line))
        if sum(map(bool, names)) > 1 and any(map(wanted, names)):
            break
    return max(candidates, key=lambda header: sum(map(wanted, header.names)), default=None)


def _rows(lines: Iterator[str], header: _Header, file_name: str) -> Iterator[Row]:
    names = header.names
    width = max(position for position, name in enumerate(names, 1) if name)
    is_batch_output = "finish_reason" in names
    for number, cells, bad_quotes in _split(lines, header, file_name):
        # In a file of one column, "" is how an empty cell is written.
        if not any(map(str.strip, cells)) and not (cells == [""] and width == 1):
            continue
        if cells == names and width > 1:  # exports joined end to end repeat their header
            continue
        if is_batch_output:
            cells = list(map(from_text_cell, cells))
        if bad_quotes:
            problem = "has a stray or unclosed quote. Quote the cell and double the quotes inside it"
        elif len(cells) < width or any(map(str.strip, cells[len(names) :])):
            problem = f"has {len(cells)} cells for {width} columns. Quote cells that hold {header.delimiter!r}"
        else:
            yield dict(zip(names, cells, strict=False))
            continue
        # Only the first cell is sure to be under its own heading.
        yield BadRow(RowError("malformed_row", f"line {number} of {file_name} {problem}"), {names[0]: cells[0]})


def _split(lines: Iterator[str], header: _Header, file_name: str) -> Iterator[tuple[int, list[str], bool]]:
    """Each row's first line number, its cells, and whether its quotes are broken."""
    row_lines: list[str] = []
    put_back: deque[str] = deque()

    def feed() -> Iterator[str]:
        while line := put_back.popleft() if put_back else next(lines, ""):
            row_lines.append(line)
            yield line

    number = header.line + 1
    while True:
        try:
            for cells in csv.reader(feed(), delimiter=header.delimiter, skipinitialspace=header.spaced, strict=True):
                tabs = len(header.names) - 1
                if (
                    header.delimiter == "\t"
                    and row_lines[1:]
                    and tabs
                    and all(line.count("\t") == tabs for line in row_lines)
                ):
                    raise UserError(
                        f"The quote in line {number} of {file_name} may open a cell of several lines, or be just text: "
                        "save the file as CSV."
                    )
                yield number, cells, False
                number += len(row_lines)
                row_lines.clear()
            return
        except csv.Error:
            # An unclosed quote has swallowed the rows after it, so read those again. In TSV, a quote may be just text.
            put_back.extendleft(reversed(row_lines[1:]))
            yield number, row_lines[0].rstrip("\r\n").split(header.delimiter), header.delimiter != "\t"
            number += 1
            row_lines.clear()
