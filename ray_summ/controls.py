"""What a user asks of one summary."""

import re
from dataclasses import dataclass, replace
from numbers import Integral

from ray_summ.errors import UserError
from ray_summ.records import Record

MAX_QUERY_CHARACTERS = 4000
_SURROGATE = re.compile("[\ud800-\udfff]")


@dataclass(frozen=True, slots=True)
class Controls:
    query: str | None = None
    words: int | None = None
    max_words: int | None = None
    sentences: int | None = None
    speaker: str | None = None
    enforced: bool = True  # if not, the model is told the length and the search leaves it alone

    def __post_init__(self) -> None:
        lengths = {name: getattr(self, name) for name in ("words", "max_words", "sentences")}
        given = {name: value for name, value in lengths.items() if value is not None}
        for name, value in given.items():
            if isinstance(value, bool) or not isinstance(value, Integral) or value < 1:
                raise UserError(f"{name} is {value!r}: give a whole number of at least 1.")
        if len(given) > 1:
            raise UserError(f"{' and '.join(given)} each set the length: give one of them.")
        for name in ("query", "speaker"):
            if (text := getattr(self, name)) is None:
                continue
            if not isinstance(text, str) or _SURROGATE.search(text):
                raise UserError(f"{name} is {ascii(text)[:60]}: give a text.")
            if len(text) > MAX_QUERY_CHARACTERS:
                raise UserError(f"{name} has {len(text):,} characters: give {MAX_QUERY_CHARACTERS:,} at most.")
            object.__setattr__(self, name, text.strip() or None)

    def for_record(self, record: Record) -> "Controls":
        """A row's own controls take the place of these, but `max_words` caps every row."""
        if not (record.query or record.words or record.max_words or record.sentences or record.speaker):
            return self
        own = Controls(record.query, record.words, record.max_words, record.sentences, record.speaker)
        if own.word_limit and self.max_words and own.word_limit > self.max_words:
            own = replace(own, words=own.words and self.max_words, max_words=own.max_words and self.max_words)
        if own.sentences and self.max_words:
            raise UserError("sentences and max_words each set the length: give one of them.")
        length = own if own.sets_length else self
        return replace(
            length, query=own.query or self.query, speaker=own.speaker or self.speaker, enforced=self.enforced
        )

    @property
    def word_limit(self) -> int | None:
        return self.words or self.max_words

    @property
    def sets_length(self) -> bool:
        return bool(self.word_limit or self.sentences)

    @property
    def steers(self) -> bool:
        return bool(self.query or self.speaker)
