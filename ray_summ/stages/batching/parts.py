"""The part files of a batch job's output."""

import csv
import io
import json
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from ray_summ.corpora.spreadsheet import csv_bytes, from_text_cell
from ray_summ.records import MAX_DOCUMENT_CHARACTERS, Record, Summary
from ray_summ.stages.spool import Unit, as_string
from ray_summ.storage import Location, parquet_bytes, read_parquet

FORMATS = ("parquet", "jsonl", "csv")
SPAN = {"start": pa.int64(), "end": pa.int64(), "weight": pa.float64(), "speaker": pa.string(), "time": pa.string()}
COLUMNS = {
    "summary": pa.string(),
    "words": pa.int64(),
    "finish_reason": pa.string(),
    "read_fraction": pa.float64(),
    "error": pa.string(),
}

Row = dict[str, Any]


def output_name(kept: str) -> str:
    return f"input_{kept}" if kept.casefold() in ("id", *COLUMNS, "evidence") else kept


def count_errors(rows: Iterable[Row]) -> dict[str, int]:
    return dict(Counter(row["error"].partition(":")[0] for row in rows if row["error"]))


@dataclass(frozen=True)
class Parts:
    folder: Location
    suffix: str
    evidence: bool
    from_input: pa.Schema  # the id, then the columns that are carried through

    def file(self, unit: Unit) -> Location:
        return self.folder / f"part-{unit.start:012d}.{self.suffix}"

    def rows(self, records: Sequence[Record], summaries: Sequence[Summary]) -> list[Row]:
        id_field, *kept = self.from_input
        as_id = int if id_field.type == pa.int64() else str
        return [
            summary.to_row(None if record.id is None else as_id(record.id), self.evidence)
            | {f.name: as_string(c) if f.type == pa.string() else c for f, c in zip(kept, record.kept, strict=False)}
            for record, summary in zip(records, summaries, strict=True)
        ]

    def write(self, unit: Unit, rows: Sequence[Row]) -> None:
        id_field, *kept = self.from_input
        evidence = [("evidence", pa.list_(pa.struct(SPAN)))] * self.evidence
        schema = pa.schema([id_field, *COLUMNS.items(), *evidence, *kept])
        if self.suffix == "jsonl":
            data = "".join(json.dumps(_finite(row), ensure_ascii=False, default=str) + "\n" for row in rows).encode()
        elif self.suffix == "csv":
            data = csv_bytes([schema.names, *(map(_cell, row.values()) for row in rows)])
        else:
            data = parquet_bytes(pa.Table.from_pylist(rows, schema=schema))
        self.file(unit).write_bytes(data)

    def read(self, unit: Unit, columns: list[str] | None = None) -> list[Row]:
        """Rows that `write` turns into the same bytes. `columns` are those that are needed."""
        if self.suffix == "parquet":
            return read_parquet(self.file(unit), columns).to_pylist()
        lines = io.StringIO(self.file(unit).read_bytes().decode("utf-8-sig"), newline="")
        if self.suffix == "jsonl":
            return list(map(json.loads, lines))
        csv.field_size_limit(max(csv.field_size_limit(), 16 * MAX_DOCUMENT_CHARACTERS))
        numeric = {field.name for field in self.from_input if pa.types.is_primitive(field.type)}
        return [
            {
                from_text_cell(name): _Number(cell) if name in numeric else from_text_cell(cell)
                for name, cell in row.items()
            }
            for row in csv.DictReader(lines)
        ]


@dataclass(frozen=True)
class _Number:
    """As a CSV cell had it. As text, a negative one would be guarded from spreadsheets."""

    written: str

    def __str__(self) -> str:
        return self.written


def _cell(value: object) -> object:
    return json.dumps(value, ensure_ascii=False, default=str) if isinstance(value, list | dict) else value


def _finite(row: Row) -> Row:
    """JSON has no NaN, which is how pandas writes a missing value."""
    return {name: None if cell != cell else cell for name, cell in row.items()}
