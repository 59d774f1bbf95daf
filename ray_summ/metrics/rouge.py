"""ROUGE-1, -2, -L and -Lsum (Lin 2004), with rouge-score's numbers."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from itertools import chain, pairwise
from typing import NamedTuple, TypeVar

from rapidfuzz.distance import LCSseq

from ray_summ.metrics.bootstrap import CONFIDENCE, RESAMPLES, SEED
from ray_summ.metrics.lcs import union_lcs
from ray_summ.metrics.tokens import tokenize
from ray_summ.text.sentences import sentence_spans

# Raise the version whenever a change moves a score.
SIGNATURE = (
    "rouge|version:1|tok:rouge-score+unicode|stem:porter|lsum:lines-else-sentencex|refs:best|missing:zero"
    f"|mean:f1|ci:{CONFIDENCE}|resamples:{RESAMPLES}|seed:{SEED}"
)

_Gram = TypeVar("_Gram", bound=Hashable)


class Score(NamedTuple):
    """Each from 0 to 1."""

    precision: float = 0.0
    recall: float = 0.0
    fmeasure: float = 0.0


class RougeScores(NamedTuple):
    rouge1: Score = Score()
    rouge2: Score = Score()
    rougeL: Score = Score()
    rougeLsum: Score = Score()


ROUGE_TYPES = RougeScores._fields


def rouge(
    prediction: str, references: str | Sequence[str], *, split_prediction: bool = True, split_references: bool = True
) -> RougeScores:
    """Scores one summary. With several references, each ROUGE type takes the one with the best F.

    For ROUGE-Lsum, a text on one line is split into sentences, unless its `split_` flag is off.
    """
    predicted = _Tokenized(prediction, split_prediction)
    if isinstance(references, str):
        references = [references]
    scores = [_compare(predicted, _Tokenized(reference, split_references)) for reference in references]
    return RougeScores(*(max(of_type, key=lambda score: score.fmeasure) for of_type in zip(*scores, strict=True)))


def sentence_lines(text: str) -> list[str]:
    """The sentences that ROUGE-Lsum sees. Text that already has lines keeps them."""
    text = text.strip()
    if "\n" in text:
        return text.split("\n")
    lines: list[str] = []
    previous_end = None
    for start, end in sentence_spans(text):
        # A cut inside an overlong word must not make two tokens of it.
        if start == previous_end and text[start - 1].isalnum():
            lines[-1] += text[start:end]
        else:
            lines.append(text[start:end])
        previous_end = end
    return lines


def come_in_lines(texts: Iterable[str]) -> bool:
    """Whether most of a file's texts have lines. Then it was split already, and a text on one line is one sentence."""
    has_lines = Counter("\n" in text.strip() for text in texts if text)
    return has_lines[True] > has_lines[False]


class _Tokenized:
    def __init__(self, text: str, split: bool) -> None:
        lines = sentence_lines(text) if split else text.split("\n")
        self.sentences = [tokens for tokens in map(tokenize, lines) if tokens]
        self.tokens = list(chain.from_iterable(self.sentences))
        self.unigrams = Counter(self.tokens)
        self.bigrams = Counter(pairwise(self.tokens))


def _compare(prediction: _Tokenized, reference: _Tokenized) -> RougeScores:
    predicted, expected = len(prediction.tokens), len(reference.tokens)
    lcs_hits = union_hits = LCSseq.similarity(reference.tokens, prediction.tokens)
    if len(prediction.sentences) > 1 or len(reference.sentences) > 1:
        union = chain.from_iterable(union_lcs(sentence, prediction.sentences) for sentence in reference.sentences)
        union_hits = _overlap(Counter(union), prediction.unigrams)
    return RougeScores(
        rouge1=_score(_overlap(prediction.unigrams, reference.unigrams), predicted, expected),
        rouge2=_score(_overlap(prediction.bigrams, reference.bigrams), predicted - 1, expected - 1),
        rougeL=_score(lcs_hits, predicted, expected),
        rougeLsum=_score(union_hits, predicted, expected),
    )


def _overlap(first: Counter[_Gram], second: Counter[_Gram]) -> int:
    return sum([min(first[gram], second[gram]) for gram in first.keys() & second.keys()])


def _score(hits: int, predicted: int, expected: int) -> Score:
    if not hits:
        return Score()
    precision, recall = hits / predicted, hits / expected
    return Score(precision, recall, 2 * precision * recall / (precision + recall))
