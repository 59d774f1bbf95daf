"""Words and punctuation marks as the recurrent models read them, from raw or already tokenised text."""

import re
from itertools import islice
from typing import NamedTuple

from ray_summ.text.words import UNSPACED_SCRIPTS

_LETTERS = rf"[^\W{UNSPACED_SCRIPTS}]{{1,40}}"  # a longer run is several tokens
_TOKEN = re.compile(
    r"-[lr][rsc]b-|``|''|--+|\.\.\.|['’](?:s|re|ve|ll|d|m)\b"
    r"|(?:[^\W\d_]\.){2,6}(?!\w)|(?:mrs?|ms|dr|st|jr)\."
    rf"|{_LETTERS}(?:(?:-|['’](?!(?:s|re|ve|ll|d|m)\b)|(?<=\d)[.,:/](?=\d)){_LETTERS}){{0,4}}"
    r"|(\S)\1{2,}+|\S",
    re.IGNORECASE,
)


class Tokens(NamedTuple):
    forms: list[str]  # lower-cased
    spans: list[tuple[int, int]]


def tokenize(text: str, limit: int | None = None) -> Tokens:
    matches = list(islice(_TOKEN.finditer(text), limit))
    return Tokens([match.group().lower().replace("’", "'") for match in matches], [match.span() for match in matches])
