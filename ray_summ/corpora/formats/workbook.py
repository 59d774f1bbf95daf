"""Excel and OpenDocument workbooks."""

import datetime
import io
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, islice
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from ray_summ.corpora.files import DataFile
from ray_summ.corpora.table import HEADER_SEARCH_ROWS, Table, Wanted
from ray_summ.errors import UserError, first_line


@contextmanager
def open_workbook(file: DataFile, wanted: Wanted) -> Iterator[Table]:
    """Every visible sheet whose header has a known name, one after another. Others are covers and notes."""
    with file.open_bytes() as stream:
        data = io.BytesIO(stream.read())
    try:
        book = CalamineWorkbook.from_filelike(data)
        visible = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
        sheets = {name: book.get_sheet_by_name(name, load_merged_cells=False) for name in visible}
    except CalamineError as error:
        raise UserError(f"Cannot read {file}: {first_line(error)}. Save it again, with no password.") from error
    tables = {name: _below_header(sheet.iter_rows(), wanted) for name, sheet in sheets.items() if sheet.height}
    used = {name: sorted(n.casefold() for n in names if wanted(n)) for name, (names, _) in tables.items()}
    is_table = {name: sum(map(bool, names)) > 1 for name, (names, _) in tables.items()}  # and not a title
    chosen = [name for name in tables if used[name] and is_table[name]] or [name for name in tables if used[name]]
    chosen = chosen or list(tables)[:1]
    if odd := [name for name in chosen if used[name] != used[chosen[0]]]:
        raise UserError(f"The sheets {chosen[0]!r} and {odd[0]!r} of {file} have different columns. Save one alone.")
    if not chosen:
        yield Table(iter(()))
        return
    spelled = {name.casefold(): name for name in reversed(tables[chosen[0]][0])}
    rows = (
        {spelled.get(name.casefold(), name): cell for name, cell in zip(names, cells, strict=False)}
        for names, body in map(tables.__getitem__, chosen)
        for cells in body
        if any(map(str.strip, cells)) and cells != names
    )
    yield Table(rows, tables[chosen[0]][0])


def _below_header(values: Iterator[list[Any]], wanted: Wanted) -> tuple[list[str], Iterator[list[str]]]:
    rows = (list(map(_as_typed, row)) for row in values)
    head = list(islice(rows, HEADER_SEARCH_ROWS))
    # Above the header a line may have a known word, and below it so may a row. Neither has more of them.
    at = max(range(len(head)), key=lambda row: (sum(wanted(cell.strip()) for cell in head[row]), any(head[row])))
    return [name.strip() for name in head[at]], chain(head[at + 1 :], rows)


def _as_typed(value: Any) -> str:
    """As the same sheet saved as CSV would have it. A workbook holds 7 as 7.0."""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return value.isoformat(" ") if isinstance(value, datetime.datetime) else str(value)
