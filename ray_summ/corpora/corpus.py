"""A corpus: checked when it is opened, then streamed as records."""

import hashlib
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import astuple, dataclass
from functools import cached_property, lru_cache, partial
from itertools import chain, count, islice

from ray_summ.corpora.columns import Columns
from ray_summ.corpora.files import DataFile
from ray_summ.corpora.fingerprint import Stamp, stamp_of
from ray_summ.corpora.formats import READERS
from ray_summ.corpora.hub import HubDataset
from ray_summ.corpora.listing import list_files
from ray_summ.corpora.rows import RowLayout
from ray_summ.corpora.splits import files_of_split, ids_of_split
from ray_summ.corpora.table import BadRow, Row
from ray_summ.errors import UserError
from ray_summ.records import Record
from ray_summ.storage import Location

_ROWS_SEARCHED_FOR_NAMES = 1000

Part = DataFile | HubDataset


@dataclass(frozen=True)
class Corpus:
    name: str
    columns: Columns  # as found in the first part
    _parts: tuple[Part, ...]
    asked: Columns
    _required: tuple[str, ...]
    _split_ids: frozenset[str] | None

    @classmethod
    def open(
        cls,
        location: str | os.PathLike[str],
        columns: Columns = Columns(),  # noqa: B008 (it is frozen)
        *,
        need_references: bool = False,
        need_text: bool = True,
        split: str | None = None,
        split_file: str | None = None,
        ignoring: Location | None = None,
    ) -> "Corpus":
        """Open a file, folder, glob, cloud URI or hub dataset. Raises `UserError` if it cannot serve.

        `ignoring` is a job's output folder, which may lie inside its input.
        """
        name = os.fspath(location)
        if not name.strip():
            raise UserError("The corpus's location is empty. Give a file, a folder or a hub dataset's name.")
        split_ids = ids_of_split(split_file, split or "train") if split_file else None
        parts: tuple[Part, ...]
        if isinstance(location, str) and (dataset := HubDataset.find(location, split or "train")):
            name, parts = str(dataset), (dataset,)
        elif split_file:
            split_path = Location.of(split_file).path
            parts = tuple(file for file in list_files(name) if file.location.path != split_path)
        else:
            parts = tuple(files_of_split(list_files(name), split, name) if split else list_files(name))
        if ignoring:
            parts = tuple(part for part in parts if not str(part).startswith(f"{ignoring}/part-"))
        required = ("text",) * need_text + ("references",) * need_references
        return cls(name, _first_columns(name, parts, columns, required), parts, columns, required, split_ids)

    def __str__(self) -> str:
        return self.name

    @property
    def address(self) -> str:
        """Its name, as it would be from any working directory."""
        return self.name if isinstance(self._parts[0], HubDataset) else str(Location.of(self.name))

    def shares_rows_with(self, other: "Corpus") -> bool:
        shared_parts = not set(map(str, self._parts)).isdisjoint(map(str, other._parts))
        ids = self._split_ids, other._split_ids
        return shared_parts and (ids[0] is None or ids[1] is None or not ids[0].isdisjoint(ids[1]))

    @cached_property
    def fingerprint(self) -> str:
        """Changes with the data, the split and the chosen columns, but not with the folder that holds them."""
        data = [(name, self.stamp(name).identity) for name in self.parts]
        identity = (data, astuple(self.columns), self._split_ids and sorted(self._split_ids))
        return hashlib.sha256(ascii(identity).encode()).hexdigest()[:32]

    @cached_property
    def parts(self) -> dict[str, Part]:
        """By name within the corpus."""
        return {part.name if isinstance(part, DataFile) else str(part): part for part in self._parts}

    def stamp(self, name: str, earlier: Stamp | None = None) -> Stamp:
        part = self.parts[name]
        return stamp_of(part, earlier) if isinstance(part, DataFile) else Stamp(0, None, part.revision)

    def records(self, limit: int | None = None) -> Iterator[Record]:
        """Every row in order. One that cannot be read has an `error`."""
        return islice(self.records_of(self.parts, 0), limit)

    def records_of(self, names: Iterable[str], first_number: int) -> Iterator[Record]:
        """The rows of some parts. Those without an id are numbered from `first_number`."""
        records = self._all_records(map(self.parts.__getitem__, names), count(first_number))
        if (ids := self._split_ids) is not None:
            records = (record for record in records if str(record.id) in ids)
        return records

    def _all_records(self, parts: Iterable[Part], numbers: Iterator[int]) -> Iterator[Record]:
        roles = ("text", "references", "query")
        optional = tuple(role for role in roles if not (role in self._required or self.asked.named(role)))
        for part in parts:
            with _open_part(part, self.asked, self._required) as (found, rows):
                layout = lru_cache(maxsize=256)(partial(_layout, found or self.asked, optional))
                for row in rows:
                    if isinstance(row, BadRow):
                        readable = layout(tuple(row.cells)).record(row.cells, next(numbers))
                        yield Record(readable.id, error=row.error, kept=readable.kept)
                    else:
                        yield layout(tuple(row)).record(row, next(numbers))


@lru_cache(maxsize=256)
def _layout(columns: Columns, optional: tuple[str, ...], keys: tuple[str, ...]) -> RowLayout:
    return RowLayout(columns, keys, optional)


def _first_columns(name: str, parts: tuple[Part, ...], asked: Columns, required: tuple[str, ...]) -> Columns:
    cause = ""
    for part in parts:
        with _open_part(part, asked, required) as (columns, rows):
            if columns is not None:
                return columns
            if isinstance(row := next(rows, None), BadRow):
                cause = f" that can be read ({row.error.detail})"
    raise UserError(f"{name} has no rows{cause}. Give a corpus with a document in each row.")


@contextmanager
def _open_part(part: Part, asked: Columns, required: tuple[str, ...]) -> Iterator[tuple[Columns | None, Iterator[Row]]]:
    """A part's checked columns, or None if it has no readable row to show them, and its rows."""
    opening = (
        READERS[part.suffix](part, asked.may_use) if isinstance(part, DataFile) else part.open_table(asked.may_use)
    )
    with opening as table:
        rows, names = table.rows, table.names
        if names is None:
            head = list(islice(rows, _ROWS_SEARCHED_FOR_NAMES))
            rows = chain(head, rows)
            names = list(dict.fromkeys(name for row in head if isinstance(row, dict) for name in row))
        columns = asked.completed(names)
        if names:
            columns.check(names, required, str(part))
        yield columns if names else None, rows
