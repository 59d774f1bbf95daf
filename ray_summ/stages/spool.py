"""One pass over a corpus into small Parquet pieces, from which any worker can read any range of rows.

CSV, JSON and gzip cannot be entered in the middle, and the workers may not see the input at all.
"""

import time
from collections.abc import Iterable
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.parquet as pq

from ray_summ.errors import RowError
from ray_summ.records import Record
from ray_summ.stages.progress import SECONDS_BETWEEN_LINES, log
from ray_summ.storage import Location, read_parquet

PIECE_CHARACTERS = 16 * 2**20
INT64 = range(-(2**63), 2**63)
TEXTS = pa.list_(pa.string())
SCHEMA = pa.schema(
    {
        "id": pa.string(),
        "text": pa.string(),
        "turns": pa.list_(TEXTS),
        "references": TEXTS,
        "query": pa.string(),
        "words": pa.int64(),
        "error": TEXTS,
    }
)


@dataclass(frozen=True)
class Unit:
    """Rows `start` to `stop` of the corpus, all in the piece that begins at row `piece`."""

    piece: int
    start: int
    stop: int

    def __len__(self) -> int:
        return self.stop - self.start


@dataclass(frozen=True)
class Spool:
    folder: Location
    pieces: list[Unit]
    integer_ids: bool

    @property
    def rows(self) -> int:
        return self.pieces[-1].stop if self.pieces else 0


def write_spool(records: Iterable[Record], folder: Location, piece_rows: int) -> Spool:
    folder.make_folder()
    pieces: list[Unit] = []
    rows: list[tuple] = []
    characters, integer_ids, reported_at = 0, True, time.monotonic()

    def flush() -> None:
        nonlocal reported_at
        start = pieces[-1].stop if pieces else 0
        table = pa.table(list(zip(*rows, strict=True)), schema=SCHEMA)
        pq.write_table(table, _piece(folder, start).path, filesystem=folder.filesystem, use_dictionary=False)
        pieces.append(Unit(start, start, start + len(rows)))
        rows.clear()
        if time.monotonic() - reported_at > SECONDS_BETWEEN_LINES:
            log.info(f"read {pieces[-1].stop:,} rows")
            reported_at = time.monotonic()

    for record in records:
        integer_ids = integer_ids and isinstance(record.id, int) and record.id in INT64
        words = record.words and min(record.words, INT64.stop - 1)
        error = record.error and (record.error.reason, record.error.detail)
        rows.append((str(record.id), record.text, record.turns, record.references, record.query, words, error))
        characters += len(record.text) + sum(len(text) for _, text in record.turns)
        if len(rows) == piece_rows or characters >= PIECE_CHARACTERS:
            flush()
            characters = 0
    if rows:
        flush()
    return Spool(folder, pieces, integer_ids)


def read_unit(folder: Location, unit: Unit) -> list[Record]:
    """Ids come back as text."""
    table = read_parquet(_piece(folder, unit.piece)).slice(unit.start - unit.piece, len(unit))
    return [
        Record(row_id, text, tuple(map(tuple, turns)), tuple(references), query, words, error and RowError(*error))
        for row_id, text, turns, references, query, words, error in zip(*table.to_pydict().values(), strict=True)
    ]


def _piece(folder: Location, start: int) -> Location:
    return folder / f"_rows-{start:012d}.parquet"
