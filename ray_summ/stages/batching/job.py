"""What a batch job is asked to do, and what it reports."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any, Protocol

from ray_summ.controls import Controls
from ray_summ.decoding.presets import DEFAULT_PRESET
from ray_summ.records import Record


class Rows(Protocol):
    """A `Corpus`, or rows derived from one."""

    @property
    def fingerprint(self) -> str: ...

    def records(self, limit: int | None = None) -> Iterator[Record]: ...


@dataclass(frozen=True)
class BatchJob:
    corpus: Rows
    model: str
    preset: str = DEFAULT_PRESET
    controls: Controls = Controls()  # noqa: RUF009 (it is frozen)
    follows_queries: bool = False  # of the rows
    limit: int | None = None
    format: str = "parquet"
    evidence: bool = False
    selector: str | None = None
    kept: tuple[str, ...] = ()  # the names of the cells that its records carry
    grouped: bool = False  # whether its records are messages, which carry their group and order before those cells
    ordered: bool = False

    @property
    def has_queries(self) -> bool:
        return self.follows_queries or self.controls.query is not None

    def identity(self, revisions: tuple[str, str | None]) -> dict[str, Any]:
        """Whatever decides the rows, beside the input's files, in the words that a refusal uses."""
        columns = getattr(self.corpus, "asked", None)
        return {
            "model revision": revisions[0],
            "selector": revisions[1],
            "preset": self.preset,
            "set of controls": asdict(self.controls) | {"follows_queries": self.follows_queries},
            "choice of columns": columns and {role: list(columns.named(role)) for role in asdict(columns)},
            "grouping": [self.grouped, self.ordered],
            "limit": self.limit,
            "format": self.format,
            "evidence setting": self.evidence,
        }


@dataclass(frozen=True)
class BatchResult:
    output: str
    rows: int
    skipped: int  # rows that an earlier run of the same job had written
    errors: dict[str, int]  # by reason, in the whole folder
