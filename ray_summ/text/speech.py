"""Verbatim transcripts without their hesitations, which a model trained on prose would copy."""

import re
from collections.abc import Sequence
from itertools import islice

from ray_summ.text.passages import Passage
from ray_summ.text.words import has_words

_NOISE = r"[{\[](?:(?:non)?vocalsound|disfmarker|gap|pause|comment|inaudible|crosstalk|laughter|laughs)[}\]]"
# "um" is a word in other languages, so only the others show that a text is such a transcript.
_SIGN = re.compile(rf"{_NOISE}|\b[Uu]h\b(?!-)")
_FILLER = re.compile(rf"{_NOISE}|(?<![\w-])(?:[Uu]h|[Uu]h?m|[Ee]rm|[Hh]mm)(?![\w-])(?: ?,)?")
_SPACE_BEFORE_MARK = re.compile(r" (?=[.,?!](?: |\Z)|'(?:s|re|ve|ll|d|m)\b|n't\b)")
_STUTTER = re.compile(r"\b([a-z']{1,4}(?: [a-z']{1,8})?)(?:,? \1\b(?!'))+", re.IGNORECASE)
LEAST_SIGNS = 3


def without_hesitations(passages: Sequence[Passage]) -> Sequence[Passage]:
    signs = (passage for passage in passages if passage.speaker and _SIGN.search(passage.text))
    if len(list(islice(signs, LEAST_SIGNS))) < LEAST_SIGNS:
        return passages
    fluent = ((passage, _fluent(passage.text)) for passage in passages)
    kept = (pair for pair in fluent if has_words(pair[1]))
    return [passage._replace(text=text, number=number) for number, (passage, text) in enumerate(kept)] or passages


def _fluent(text: str) -> str:
    text = _SPACE_BEFORE_MARK.sub("", " ".join(_FILLER.sub("", text).split()))
    return _STUTTER.sub(r"\1", text).lstrip(", ")
