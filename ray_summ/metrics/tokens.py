"""ROUGE's tokens: rouge-score's own for the Latin alphabet, plus words or characters for the scripts it drops."""

import unicodedata
from collections.abc import Callable
from functools import cache, lru_cache
from itertools import chain
from types import SimpleNamespace

import regex
from rouge_score.tokenize import tokenize as rouge_score_tokenize

from ray_summ.text.words import word_spans

_CACHED_WORDS = 1 << 16
_OTHER_LETTER = r"[[\p{L}\p{Nd}]--[\p{Latin}\p{Common}]]"
# A lone Greek letter is a symbol in English ("α-helix", "5 μm"), which rouge-score drops.
_OTHER_SCRIPT_RUN = regex.compile(
    rf"(?V1)((?!\p{{Greek}}(?![\p{{Greek}}\p{{M}}]))[{_OTHER_LETTER}ー][{_OTHER_LETTER}\p{{M}}ーｰﾞﾟ]*)"
)
_FULL_WIDTH_TO_ASCII = {code + 0xFEE0: code for code in range(0x21, 0x7F)}


def tokenize(text: str) -> list[str]:
    return list(chain.from_iterable(map(_tokenize_word, text.split())))


def _tokenize_word(word: str) -> tuple[str, ...]:
    # Text without spaces is one long "word", which would fill the cache and never recur.
    return _cached_tokens(word) if len(word) < 40 else _tokens(word)


def _tokens(word: str) -> tuple[str, ...]:
    if word.isascii():
        return tuple(rouge_score_tokenize(word, _STEMMER))
    tokens: list[str] = []
    for position, part in enumerate(_OTHER_SCRIPT_RUN.split(word.translate(_FULL_WIDTH_TO_ASCII))):
        if position % 2:
            part = unicodedata.normalize("NFKC", part).casefold()
            tokens += (part[start:end] for start, end in word_spans(part))
        else:
            tokens += rouge_score_tokenize(part, _STEMMER)
    return tuple(tokens)


@cache
def _porter_stem() -> Callable[[str], str]:
    from nltk.stem.porter import PorterStemmer  # slow to import

    return PorterStemmer().stem


_cached_tokens = lru_cache(_CACHED_WORDS)(_tokens)
_STEMMER = SimpleNamespace(stem=lru_cache(_CACHED_WORDS)(lambda word: _porter_stem()(word)))
