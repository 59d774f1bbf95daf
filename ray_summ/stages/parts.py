"""The part files of a batch job's output."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

import pyarrow as pa

from ray_summ.corpora.spreadsheet import csv_bytes
from ray_summ.records import Summary
from ray_summ.stages.spool import Unit
from ray_summ.storage import parquet_bytes

FORMATS = ("parquet", "jsonl", "csv")
EVIDENCE = pa.list_(pa.struct({"start": pa.int64(), "end": pa.int64(), "weight": pa.float64()}))


def part_name(unit: Unit, suffix: str) -> str:
    return f"part-{unit.start:012d}.{suffix}"


@dataclass(frozen=True)
class PartFormat:
    suffix: str
    integer_ids: bool
    evidence: bool

    @property
    def schema(self) -> pa.Schema:
        columns = {
            "id": pa.int64() if self.integer_ids else pa.string(),
            "summary": pa.string(),
            "words": pa.int64(),
            "finish_reason": pa.string(),
            "read_fraction": pa.float64(),
            "error": pa.string(),
        }
        return pa.schema(columns | ({"evidence": EVIDENCE} if self.evidence else {}))

    def encode(self, ids: Sequence[int | str], summaries: Sequence[Summary]) -> bytes:
        rows = [
            summary.to_row(int(row_id) if self.integer_ids else row_id, self.evidence)
            for row_id, summary in zip(ids, summaries, strict=True)
        ]
        if self.suffix == "jsonl":
            return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows).encode()
        if self.suffix == "csv":
            return csv_bytes([self.schema.names, *(map(_cell, row.values()) for row in rows)])
        return parquet_bytes(pa.Table.from_pylist(rows, schema=self.schema))


def _cell(value: object) -> object:
    return json.dumps(value) if isinstance(value, list) else value
