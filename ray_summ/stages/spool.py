"""One pass over a corpus into small Parquet pieces, from which any worker can read any range of rows.

CSV, JSON and gzip cannot be entered in the middle, and the workers may not see the input at all.
"""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from ray_summ.errors import RowError
from ray_summ.records import Record
from ray_summ.storage import Location, parquet_bytes

PIECE_CHARACTERS = 8 * 2**20
GROUP_ROWS = 64  # the least that a worker reads
INT64 = range(-(2**63), 2**63)
TEXTS = pa.list_(pa.string())
FIELDS = {
    **{"text": pa.string(), "turns": pa.list_(TEXTS), "references": TEXTS},
    **dict.fromkeys(("query", "speaker"), pa.string()),
    **dict.fromkeys(("words", "max_words", "sentences"), pa.int64()),
}


@dataclass(frozen=True)
class Unit:
    """Rows `start` to `stop` of the corpus, all in the piece that begins at row `piece`."""

    piece: int
    start: int
    stop: int

    def __len__(self) -> int:
        return self.stop - self.start


@dataclass(frozen=True)
class Piece:
    rows: Unit
    characters: int
    integer_ids: bool
    kept_types: list[pa.DataType]


def write_spool(records: Iterable[Record], folder: Location, piece_rows: int, start: int = 0) -> Iterator[Piece]:
    """Lazy. The same records give the same pieces."""
    folder.make_folder()
    held: list[Record] = []
    characters = 0
    for record in records:
        held.append(record)
        characters += len(record.text) + sum(len(turn[1]) for turn in record.turns)
        if len(held) == piece_rows or characters >= PIECE_CHARACTERS:
            yield _write_piece(held, folder, start, characters)
            start, held, characters = start + len(held), [], 0
    if held:
        yield _write_piece(held, folder, start, characters)


def read_unit(folder: Location, unit: Unit) -> list[Record]:
    """Ids come back as text."""
    first, last = (unit.start - unit.piece) // GROUP_ROWS, (unit.stop - 1 - unit.piece) // GROUP_ROWS
    with piece_file(folder, unit.piece).open_reading() as stream:
        table = pq.ParquetFile(stream).read_row_groups(range(first, last + 1), use_threads=False)
    columns = table.slice((unit.start - unit.piece) % GROUP_ROWS, len(unit)).to_pydict().values()
    return [
        Record(row_id, text, tuple(map(tuple, turns)), tuple(references), query, words, error and RowError(*error),
               speaker, max_words, sentences, tuple(kept))
        for row_id, error, text, turns, references, query, speaker, words, max_words, sentences, *kept
        in zip(*columns, strict=True)
    ]  # fmt: skip


def piece_file(folder: Location, start: int) -> Location:
    return folder / f"_rows-{start:012d}.parquet"


def as_string(cell: Any) -> str | None:
    if cell is None or isinstance(cell, str):
        return cell and cell.encode(errors="replace").decode()
    return json.dumps(cell, default=str) if isinstance(cell, list | dict | bool) else str(cell)


def _write_piece(records: list[Record], folder: Location, start: int, characters: int) -> Piece:
    columns = {
        "id": pa.array([None if record.id is None else str(record.id) for record in records], pa.string()),
        "error": pa.array([r.error and (r.error.reason, as_string(r.error.detail)) for r in records], TEXTS),
    } | {name: pa.array(map(attrgetter(name), records), kind) for name, kind in FIELDS.items()}
    kept = list(map(_column, zip(*(record.kept for record in records), strict=True)))
    table = pa.table(columns | {f"kept{number}": column for number, column in enumerate(kept)})
    options = {"row_group_size": GROUP_ROWS, "use_dictionary": False, "write_statistics": False, "compression": "lz4"}
    piece_file(folder, start).write_bytes(parquet_bytes(table, **options))
    integer_ids = all(record.id is None or (isinstance(record.id, int) and record.id in INT64) for record in records)
    return Piece(Unit(start, start, start + len(records)), characters, integer_ids, [column.type for column in kept])


def _column(cells: Sequence[Any]) -> pa.Array:
    """Of the cells' own type, or text where they have no common one that Parquet can hold."""
    try:
        column = pa.array(cells)
        if "struct<>" not in str(column.type):
            return column
    except (pa.ArrowException, OverflowError, UnicodeError):
        pass
    return pa.array(map(as_string, cells), pa.string())
