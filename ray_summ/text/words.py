"""A word is a whitespace-separated token with a letter or digit in it, or one letter of a script without spaces."""

import re

# The inside of a character class.
UNSPACED_SCRIPTS = (
    "\u0e00-\u109f"  # Thai, Lao, Tibetan, Myanmar
    "\u1780-\u17ff"  # Khmer
    "\u3005-\u3007\u3040-\u30ff\u31f0-\u31ff\uff66-\uff9f"  # kana and repetition marks
    "\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U000323af"  # Han
)

_UNSPACED_WORD = rf"(?=\w)[{UNSPACED_SCRIPTS}](?:(?!\w)[{UNSPACED_SCRIPTS}])*"  # a letter keeps its vowel marks
# The look-behind tries each token once, which keeps a long run of punctuation linear.
_SPACED_WORD = (
    rf"(?<![^\s{UNSPACED_SCRIPTS}])(?:[^\w\s{UNSPACED_SCRIPTS}]|_)*+[^\W_{UNSPACED_SCRIPTS}][^\s{UNSPACED_SCRIPTS}]*"
)
_WORD = re.compile(f"{_SPACED_WORD}|{_UNSPACED_WORD}")
_LETTER_OR_DIGIT = re.compile(r"[^\W_]")
_WITHOUT_ASCII_PUNCTUATION = {code: code if chr(code).isalnum() or chr(code).isspace() else None for code in range(128)}


def count_words(text: str) -> int:
    if text.isascii():
        return len(text.translate(_WITHOUT_ASCII_PUNCTUATION).split())
    return len(_WORD.findall(text))


def word_spans(text: str) -> list[tuple[int, int]]:
    """Where each word starts and ends, with the punctuation of its token."""
    return [match.span() for match in _WORD.finditer(text)]


def has_words(text: str) -> bool:
    return _LETTER_OR_DIGIT.search(text) is not None


def trim_span(text: str, start: int, end: int) -> tuple[int, int]:
    """The span without the whitespace at its ends. A blank span shrinks to its start."""
    kept = text[start:end].rstrip()
    end = start + len(kept)
    return end - len(kept.lstrip()), end
