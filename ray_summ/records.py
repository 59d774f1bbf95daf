"""The values that pass between the layers."""

from dataclasses import dataclass
from typing import Any, Literal

from ray_summ.errors import RowError

MAX_DOCUMENT_CHARACTERS = 20_000_000

FinishReason = Literal["stop", "length", "cut", "no_match", "error"]


@dataclass(frozen=True, slots=True)
class Turn:
    """What one speaker said: `text` is `document.text[start:end]`. Text that no one is named for has the speaker ""."""

    speaker: str
    text: str
    start: int
    end: int
    time: str | None = None  # as the source writes it


@dataclass(frozen=True, slots=True)
class Document:
    """A source text, with its turns if it is a dialogue."""

    text: str
    turns: tuple[Turn, ...] = ()
    has_markup: bool = False  # a subtitle file's tags, which are not speech


@dataclass(frozen=True, slots=True)
class Record:
    """One row of a corpus, as it was read. A row that could not be read has an `error`."""

    id: int | str
    text: str = ""
    turns: tuple[tuple[str, ...], ...] = ()  # (speaker, text) and perhaps a time, if the corpus lists turns
    references: tuple[str, ...] = ()
    query: str | None = None
    words: int | None = None
    error: RowError | None = None
    speaker: str | None = None
    max_words: int | None = None
    sentences: int | None = None
    kept: tuple[Any, ...] = ()  # the cells of the columns that a batch job carries through


@dataclass(frozen=True, slots=True)
class Span:
    """Characters of a source, and how much they matter, from 0 to 1."""

    start: int
    end: int
    weight: float
    speaker: str | None = None
    time: str | None = None

    def to_dict(self) -> dict[str, Any]:
        known = {name: value for name, value in (("speaker", self.speaker), ("time", self.time)) if value}
        return {"start": self.start, "end": self.end, "weight": self.weight} | known


@dataclass(frozen=True, slots=True)
class Summary:
    text: str
    words: int
    finish_reason: FinishReason
    read_fraction: float
    evidence: tuple[Span, ...] = ()
    error: str | None = None

    @classmethod
    def failed(cls, error: RowError) -> "Summary":
        return cls(text="", words=0, finish_reason="error", read_fraction=0.0, error=str(error))

    def to_row(self, row_id: int | str | None, with_evidence: bool = True) -> dict[str, Any]:
        """The columns of batch output, and the keys of JSON output."""
        row = {
            "id": row_id,
            "summary": self.text,
            "words": self.words,
            "finish_reason": self.finish_reason,
            "read_fraction": self.read_fraction,
            "error": self.error,
        }
        return row | {"evidence": [span.to_dict() for span in self.evidence]} if with_evidence else row
