"""What a user asks of one summary."""

from dataclasses import dataclass
from numbers import Integral

from ray_summ.errors import UserError


@dataclass(frozen=True, slots=True)
class Controls:
    query: str | None = None
    words: int | None = None
    max_words: int | None = None
    sentences: int | None = None
    enforced: bool = True  # if not, the model is told the length and the search leaves it alone

    def __post_init__(self) -> None:
        lengths = {name: getattr(self, name) for name in ("words", "max_words", "sentences")}
        given = {name: value for name, value in lengths.items() if value is not None}
        for name, value in given.items():
            if isinstance(value, bool) or not isinstance(value, Integral) or value < 1:
                raise UserError(f"{name} is {value!r}: give a whole number of at least 1.")
        if len(given) > 1:
            raise UserError(f"{' and '.join(given)} each set the length: give one of them.")
        if self.query is not None and not isinstance(self.query, str):
            raise UserError(f"query is {self.query!r}: give a text.")
        if self.query is not None and not self.query.strip():
            object.__setattr__(self, "query", None)

    @property
    def word_limit(self) -> int | None:
        return self.words or self.max_words

    @property
    def sets_length(self) -> bool:
        return bool(self.word_limit or self.sentences)
