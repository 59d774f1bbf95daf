"""Rows to records."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from ray_summ.corpora.cells import Turns, as_id, as_references, as_source, as_text, as_words
from ray_summ.corpora.columns import SPEAKER_LISTS, USUAL_NAMES, CellPath, Columns, locate
from ray_summ.errors import RowError
from ray_summ.records import Record


class RowLayout:
    """Where each part of a record lies, in rows that have these keys."""

    def __init__(self, columns: Columns, keys: Sequence[str], optional: Collection[str]) -> None:
        """An unusable cell in an `optional` part is left out. In any other part it is the row's error."""
        columns = columns.completed(keys)
        paths = {role: [path for name in columns.named(role) if (path := locate(name, keys))] for role in USUAL_NAMES}
        self._cells = [(role, path) for role in ("id", "text", "references", "query", "words") for path in paths[role]]
        self._speakers = next((path for name in SPEAKER_LISTS if (path := locate(name, keys))), None)
        self._optional = optional

    def record(self, row: Mapping[str, Any], row_number: int) -> Record:
        row_id = query = words = error = None
        text = ""
        turns: Turns = ()
        references: list[str] = []
        for role, path in self._cells:
            value = row[path[0]] if len(path) == 1 else _reach(row, path)
            try:
                if role == "id":
                    row_id = as_id(value)
                elif role == "text":
                    text, turns = as_source(value, self._speakers and row[self._speakers[0]])
                elif role == "references":
                    references += as_references(value)
                elif role == "query":
                    query = as_text(value, "query") or None
                else:
                    words = as_words(value)
            except RowError as problem:
                if error is None and role not in self._optional:
                    error = problem.with_traceback(None)
        return Record(row_number if row_id is None else row_id, text, turns, tuple(references), query, words, error)


def _reach(value: Any, path: CellPath) -> Any:
    if not path:
        return value
    if isinstance(value, list):
        return [_reach(item, path) for item in value]
    return _reach(value.get(path[0]), path[1:]) if isinstance(value, dict) else value
