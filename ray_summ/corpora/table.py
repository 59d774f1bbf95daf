"""What every reader gives: rows of named cells, before any column has a meaning."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ray_summ.errors import RowError

HEADER_SEARCH_ROWS = 20

# Tells a reader which column names may matter, so that it can skip the others or spot a header.
Wanted = Callable[[str], bool]


@dataclass(frozen=True, slots=True)
class BadRow:
    """A row that could not be read, with the cells that can still be trusted."""

    error: RowError
    cells: Mapping[str, Any] = field(default_factory=dict)


Row = dict[str, Any] | BadRow


@dataclass(frozen=True, slots=True)
class Table:
    rows: Iterator[Row]
    names: Sequence[str] | None = None  # None where the format has no header and each row names its own cells
