"""Which column plays which part."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from ray_summ.errors import UserError

# In order of preference. A dot reaches inside a cell.
USUAL_NAMES = {
    "text": (
        *("dialogue", "dialog", "article", "document", "text", "content", "body", "transcript", "conversation"),
        *("turns", "messages", "utterances", "utt", "meeting_transcripts", "passages.passage_text"),
        *("conversations", "message", "utterance"),
    ),
    "id": ("id", "fname", "query_id", "doc_id", "document_id", "article_id", "dialogue_id", "_id", "uid", "uuid"),
    "references": (
        *("summary", "summaries", "highlights", "answers", "answer", "abstract", "reference", "references"),
        *("target", "prediction", "headline"),
    ),
    "query": ("query", "question"),
    **dict.fromkeys(("words", "max_words", "sentences", "speaker", "kept"), ()),
}
NUMBERED_REFERENCES = tuple(f"summary{number}" for number in range(1, 10))
SPEAKER_LISTS = ("speaker", "speakers")

_SEPARATORS = re.compile(r"[\s_-]+")

# A row's key, then the keys that lead to a value inside that cell.
CellPath = tuple[str, ...]


def plain_name(name: str) -> str:
    return _SEPARATORS.sub("_", name.strip()).casefold()


@dataclass(frozen=True)
class Columns:
    """The names of a corpus's columns. Of the first four, one that is left out is looked for by its usual names."""

    text: str | None = None
    id: str | None = None
    references: tuple[str, ...] = ()
    query: str | None = None
    words: str | None = None
    max_words: str | None = None
    sentences: str | None = None
    speaker: str | None = None
    kept: tuple[str, ...] = ()  # whose cells a record carries as they are

    def named(self, role: str) -> tuple[str, ...]:
        value = getattr(self, role) or ()
        return (value,) if isinstance(value, str) else tuple(value)

    def may_use(self, name: str) -> bool:
        return plain_name(name) in self._usable_names

    def completed(self, names: Sequence[str]) -> "Columns":
        """These columns, with the usual ones among `names` in the parts that were left open."""
        taken = {plain_name(name) for role in USUAL_NAMES if role != "kept" for name in self.named(role)}

        def present(candidates: Iterable[str]) -> tuple[str, ...]:
            return tuple(name for name in candidates if name not in taken and locate(name, names))

        def first(role: str) -> str | None:
            return next(iter(self.named(role) or present(USUAL_NAMES[role])), None)

        references = self.named("references") or present(USUAL_NAMES["references"])[:1] or present(NUMBERED_REFERENCES)
        return replace(self, text=first("text"), id=first("id"), references=references, query=first("query"))

    def check(self, names: Sequence[str], required: Iterable[str], corpus: str) -> None:
        """Refuse a chosen column that is missing or repeated, and a required part that no column plays."""
        listed = ", ".join(repr(name[:40]) for name in names[:40] if name) or "none"
        for name in (name for role in USUAL_NAMES for name in self.named(role)):
            path = locate(name, names)
            if path is None:
                raise UserError(f"{corpus} has no column {name!r}. Choose one of its columns: {listed}.")
            alike = [other for other in names if plain_name(other) == plain_name(path[0])]
            if len(alike) > 1 and alike.count(name) != 1:
                raise UserError(f"{corpus} has more than one column named {name!r}. Rename all but one.")
        for role in required:
            if not self.named(role):
                part = "reference summaries" if role == "references" else "text"
                raise UserError(f"{corpus} has no usual column for the {part}. Name one of its columns: {listed}.")

    @cached_property
    def _usable_names(self) -> set[str]:
        names = [name for role, usual in USUAL_NAMES.items() for name in self.named(role) or usual]
        names += [*NUMBERED_REFERENCES, *SPEAKER_LISTS]
        return {plain_name(form) for name in names for form in (name, name.partition(".")[0])}


def locate(name: str, names: Sequence[str]) -> CellPath | None:
    if name in names:
        return (name,)
    spelled = {plain_name(other): other for other in reversed(names)}
    for key, *inner in ([name], name.split(".")):
        if plain_name(key) in spelled:
            return (spelled[plain_name(key)], *inner)
    return None
