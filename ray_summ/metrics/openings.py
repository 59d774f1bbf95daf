"""A source's first words: the baseline to beat at a given length, and what a weak model falls back on."""

from rapidfuzz.distance import LCSseq

from ray_summ.text.tokens import tokenize
from ray_summ.text.words import has_words, word_spans

CHARACTERS_A_WORD = 40  # a bound, so that a long source is not split to its end
COPIED_SHARE = 0.9


def opening(text: str, words: int) -> str:
    spans = word_spans(text[: CHARACTERS_A_WORD * (words + 1)])[:words]
    return text[: spans[-1][1]] if spans else ""


def is_only_an_opening(summary: str, source: str) -> bool:
    """Whether nine in ten of its words come, in order, from the source's first words, a tenth more than it has."""
    written = list(filter(has_words, tokenize(summary).forms))
    start = list(filter(has_words, tokenize(source, 3 * len(written)).forms))[: round(len(written) / COPIED_SHARE)]
    return bool(written) and LCSseq.similarity(written, start) >= COPIED_SHARE * len(written)
