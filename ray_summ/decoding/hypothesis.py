"""A summary in the making."""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from ray_summ.records import FinishReason
from ray_summ.text.words import count_words

_count_words = lru_cache(maxsize=1 << 14)(count_words)


class Candidate(NamedTuple):
    score: float  # of the whole hypothesis, with this token
    row: int
    token: int


@dataclass(slots=True)
class Hypothesis:
    tokens: tuple[int, ...]
    score: float = 0.0
    text: str = ""
    words: int = 0
    sentences: int = 0  # that it has gone on from
    parent_row: int = 0

    def extend(self, candidate: Candidate, piece: str) -> "Hypothesis":
        last_word = self.text.rpartition(" ")[2]
        words = self.words - _count_words(last_word) + _count_words(last_word + piece)
        tokens = (*self.tokens, candidate.token)
        return Hypothesis(tokens, candidate.score, self.text + piece, words, self.sentences, candidate.row)


class Result(NamedTuple):
    hypothesis: Hypothesis
    finish_reason: FinishReason
