"""Rows to records."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from ray_summ.corpora.cells import as_count, as_id, as_references, as_source, as_text
from ray_summ.corpora.columns import SPEAKER_LISTS, USUAL_NAMES, CellPath, Columns, locate
from ray_summ.errors import RowError
from ray_summ.records import Record


class RowLayout:
    """Where each part of a record lies, in rows that have these keys."""

    def __init__(self, columns: Columns, keys: Sequence[str], optional: Collection[str]) -> None:
        """An unusable cell in an `optional` part is left out. In any other part it is the row's error."""
        columns = columns.completed(keys)
        paths = {role: [path for name in columns.named(role) if (path := locate(name, keys))] for role in USUAL_NAMES}
        self._cells = [(role, path) for role in paths if role != "kept" for path in paths[role]]
        self._kept = [locate(name, keys) for name in columns.kept]
        self._speakers = next((path for name in SPEAKER_LISTS if (path := locate(name, keys))), None)
        self._optional = optional

    def record(self, row: Mapping[str, Any], row_number: int) -> Record:
        found: dict[str, Any] = {}
        for role, path in self._cells:
            value = row[path[0]] if len(path) == 1 else _reach(row, path)
            try:
                if role == "id":
                    found[role] = as_id(value)
                elif role == "text":
                    found["text"], found["turns"] = as_source(value, self._speakers and row[self._speakers[0]])
                elif role == "references":
                    found[role] = (*found.get(role, ()), *as_references(value))
                elif role in ("query", "speaker"):
                    found[role] = as_text(str(value) if type(value) is int else value, role) or None
                else:
                    found[role] = as_count(value, role)
            except RowError as problem:
                if role not in self._optional:
                    found.setdefault("error", problem.with_traceback(None))
        if found.get("id") is None:
            found["id"] = row_number
        if self._kept:
            found["kept"] = tuple(path and _reach(row, path) for path in self._kept)
        return Record(**found)


def _reach(value: Any, path: CellPath) -> Any:
    if not path:
        return value
    if isinstance(value, list):
        return [_reach(item, path) for item in value]
    return _reach(value.get(path[0]), path[1:]) if isinstance(value, dict) else value
