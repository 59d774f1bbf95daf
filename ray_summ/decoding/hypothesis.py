"""A summary in the making."""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from ray_summ.records import FinishReason
from ray_summ.text.words import count_words

LEAST_SENTENCE_WORDS = 3  # or a model that is asked for one more sentence gets by with a fragment
_count_words = lru_cache(maxsize=1 << 14)(count_words)


class Candidate(NamedTuple):
    score: float  # of the whole hypothesis, with this token
    row: int
    token: int


class Ranking(NamedTuple):
    """A request's candidates, best first. Only the scores stop at the last of them."""

    scores: list[float]
    rows: list[int]
    tokens: list[int]
    favourites: list[int]  # each row's likeliest token


@dataclass(slots=True)
class Hypothesis:
    tokens: tuple[int, ...]
    score: float = 0.0
    text: str = ""
    words: int = 0
    sentences: int = 0  # that it has gone on from
    sentence_start: int = 0  # the words in those
    parent_row: int = 0

    def end_sentence(self) -> None:
        if self.words - self.sentence_start >= LEAST_SENTENCE_WORDS or not self.sentences:
            self.sentences, self.sentence_start = self.sentences + 1, self.words

    def extend(self, candidate: Candidate, piece: str) -> "Hypothesis":
        last_word = self.text.rpartition(" ")[2]
        words = self.words - _count_words(last_word) + _count_words(last_word + piece)
        tokens = (*self.tokens, candidate.token)
        return Hypothesis(
            tokens, candidate.score, self.text + piece, words, self.sentences, self.sentence_start, candidate.row
        )


class Result(NamedTuple):
    hypothesis: Hypothesis
    finish_reason: FinishReason
