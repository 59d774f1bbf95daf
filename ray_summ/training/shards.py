"""Prepared examples in Parquet shards, read a few shards at a time."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import lru_cache

import numpy as np
import pyarrow as pa

from ray_summ.models.examples import Example
from ray_summ.storage import Location, read_parquet

MANIFEST = "_shards.json"
WORD_COUNTS = "_words.parquet"  # commonest first, for models that have a vocabulary of their own
FORMAT_VERSION = 1
OPEN_SHARDS = 32  # how many shards are shuffled together, and so held in memory


@dataclass(frozen=True)
class ShardManifest:
    """Written last, so a folder that has one is complete."""

    shards: list[str]
    rows: int
    dropped: dict[str, int]  # by reason
    flagged: dict[str, int]  # kept rows of note, such as truncated ones
    format_version: int = FORMAT_VERSION

    @classmethod
    def read(cls, folder: Location) -> "ShardManifest":
        return cls(**(folder / MANIFEST).read_versioned(FORMAT_VERSION))

    def write(self, folder: Location) -> None:
        (folder / MANIFEST).write_json(asdict(self))


class Shards:
    """Examples are numbered across the shards, in the manifest's order."""

    def __init__(self, folder: Location) -> None:
        self.files = [folder / name for name in ShardManifest.read(folder).shards]
        self.lengths = self.column("length")
        self.starts = np.cumsum([0, *map(len, self.lengths)])
        self._table = lru_cache(maxsize=OPEN_SHARDS)(lambda shard: read_parquet(self.files[shard]))

    def __len__(self) -> int:
        return int(self.starts[-1])

    def column(self, name: str) -> list[np.ndarray]:
        return [read_parquet(file, [name])[name].to_numpy() for file in self.files]

    def examples(self, numbers: Sequence[int] | np.ndarray) -> list[Example]:
        shards = np.searchsorted(self.starts, numbers, side="right") - 1
        rows = [self._table(shard).slice(n - self.starts[shard], 1) for shard, n in zip(shards, numbers, strict=True)]
        return [{name: _value(row[name][0]) for name in row.column_names} for row in rows]


def _value(cell: pa.Scalar) -> object:
    return cell.values.to_numpy(zero_copy_only=False) if isinstance(cell, pa.ListScalar) else cell.as_py()
