"""Sentences, as character spans."""

import re
from collections.abc import Iterator
from itertools import pairwise

import sentencex

from ray_summ.text.words import trim_span

MAX_SENTENCE_CHARACTERS = 600

_WINDOW_CHARACTERS = 4000  # how much sentencex sees at once, so that reading is lazy and linear
_TERMINALS = ".!?…。！？｡．؟۔।॥։።။។"
_CLOSERS = "\"'”’»›)]}）」』】〉》"
_ABBREVIATIONS = re.compile(
    r"(?<![\w'’])(?:"
    r"(?i:mrs?|ms|mx|dr|prof|st|mt|ft|sr|jr|gov|sgt|lt|col|capt|cpl|pvt|maj|adm|supt|messrs|vs|cf|approx|dept)"
    r"|Sen|Rep|Gen|Rev|Hon|Det|Inc|Corp|Co|Ltd|Bros|Ave|Fig|Jan|Feb|Aug|Sept?|Oct|Nov|Dec"
    r"|(?!I)[^\W\d_\u0590-\U0010ffff]"  # an initial, in a script that has capitals; "I" is likelier the pronoun
    r")\.\Z"
)
_LINE = re.compile(r"[^\n\r\f\v\x85\u2028\u2029]+")
_SURROGATE = re.compile("[\ud800-\udfff]")
# Tokenised text sets its full stops apart. sentencex misses some, because it pairs the stray apostrophes as quotes.
_TOKENISED_END = re.compile(r"(?<=[^.!?] )[.!?](?: [.!?])*+(?: (?:''?|\)|-rrb-)(?= ))*+ (?![,;:»])")
_AFTER_MAY = re.compile(r" May\. (?=[A-Z])")  # which sentencex takes for an abbreviation
_JAPANESE_QUOTE_GOES_ON = re.compile(r"(?<=[」』）])(?:[とっのをがにはもで、]|など)")
_NEW_ITEM = re.compile(r"[-*•–—>#]|\w{1,2}[.)]\s|[^\s:：]{1,30}(?: [^\s:：]{1,30})?[:：](?!\d|//)")
_DANGLING_END = re.compile(r"(?:[,、]|\b(?:an?|the|of|to|in|on|at|by|for|from|with|and|or|that|Mrs?\.|Ms\.|Dr\.))\Z")
_UNFINISHED_END = re.compile(
    r"(?:[,:;(-]|['’]s|(?<![\w'’-])(?:an?|the|of|to|in|on|at|by|for|from|with|into|as|than|and|or|but|that|which|who|if"
    r"|when|while|after|because|his|their|its|my|our|your|he|she|they|we|i|is|are|was|were|be|been|being|has|have|had"
    r"|will|would|could|can|not|n't|also))\Z"
)
_INCHES_AND_FROWNS = re.compile(r'(?<=\d)"(?= \w)|[:;]-?\(')
_WRAP_WIDTHS = range(35, 133)
_RAGGED_MARGIN = 12
_BREAKS_BY_PREFERENCE = [
    re.compile(pattern, re.DOTALL)
    for pattern in (rf".*(?:\w\w\w[.!?][{re.escape(_CLOSERS)}]*\s|[。！？])", r".*(?:[,;:]\s|[、，；])", r".*\s")
]


def sentence_spans(text: str) -> list[tuple[int, int]]:
    """Trimmed, non-empty spans that cover all but the whitespace. None exceeds `MAX_SENTENCE_CHARACTERS`."""
    return list(iter_sentence_spans(text))


def iter_sentence_spans(text: str) -> Iterator[tuple[int, int]]:
    """`sentence_spans`, splitting no further than it is asked to."""
    for paragraph in _paragraphs(text):
        for sentence in _sentences(text, *paragraph):
            yield from _bounded_pieces(text, *sentence)


def ends_sentence(text: str) -> bool:
    """Whether the text ends in terminal punctuation, and perhaps closing quotes or brackets."""
    tail = text.rstrip()[-24:]
    unquoted = tail.rstrip(_CLOSERS + " ")
    if not unquoted or unquoted[-1] not in _TERMINALS:
        return False
    return not _ABBREVIATIONS.search(unquoted)


def goes_on_with(text: str, following: str) -> bool:
    """Whether what follows shows that a full stop ended nothing: "3." and "5", "No." and " 1", "so..." and " he"."""
    if not following[:1].isspace():
        return text[-1].isascii()  # scripts without spaces have stops of their own
    first = following.lstrip()[:1]
    return (text.endswith("No.") and first.isdigit()) or (text.endswith(("...", "…")) and first.islower())


def is_unfinished(text: str) -> bool:
    """Whether its last word is an English one that needs more after it, such as "the"."""
    return _UNFINISHED_END.search(text[-24:].rstrip(_TERMINALS + " ")) is not None


def has_open_quote(text: str) -> bool:
    """Or an open bracket. Inches and frowns are neither."""
    marks = _INCHES_AND_FROWNS.sub("", text) if text.count('"') % 2 or "(" in text else text
    return marks.count('"') % 2 == 1 or marks.count("“") > marks.count("”") or marks.count("(") > marks.count(")")


def _paragraphs(text: str) -> Iterator[tuple[int, int]]:
    """Lines, with those that were hard-wrapped joined again."""
    start = end = 0
    previous, wrap_width = "", None
    for match in _LINE.finditer(text):
        line = match.group().strip()
        if text[end : match.start()] in ("\n", "\r\n") and _is_hard_wrap(previous, line, wrap_width):
            wrap_width = len(previous)
        else:
            yield start, end
            start, wrap_width = match.start(), None
        previous, end = line, match.end()
    yield start, end


def _is_hard_wrap(line: str, next_line: str, wrap_width: int | None) -> bool:
    if len(line) not in _WRAP_WIDTHS or not next_line or ends_sentence(line) or _NEW_ITEM.match(next_line):
        return False
    fills_the_width = wrap_width is not None and len(line) >= wrap_width - _RAGGED_MARGIN
    return next_line[0].islower() or fills_the_width or _DANGLING_END.search(line[-8:]) is not None


def _sentences(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    while start < end:
        window = text[start : min(end, start + _WINDOW_CHARACTERS)]
        cuts = [0, *_sentence_starts(window)]
        if start + len(window) == end:
            cuts.append(len(window))
        elif cuts[-1] < len(window) // 2:  # always advance by much of the window
            cuts.append(_best_break(window, cuts[-1], len(window)))
        yield from pairwise(start + cut for cut in cuts)
        start += cuts[-1]


def _sentence_starts(window: str) -> list[int]:
    """Where the sentences after the first begin."""
    window = _SURROGATE.sub("\ufffd", window).replace("\r", " ").replace("\n", " ")
    cuts = [0, *(match.end() for match in _TOKENISED_END.finditer(window)), len(window)]
    starts = {*cuts, *(match.end() for match in _AFTER_MAY.finditer(window))}
    for start, end in pairwise(cuts):
        if end < len(window) and window[start:end].islower():
            continue  # tokenised and lower-cased: any other full stop in it is an abbreviation's
        starts.update(
            start + found["start_index"] for found in sentencex.get_sentence_boundaries("en", window[start:end])
        )
    return sorted(at for at in starts if 0 < at < len(window) and not _JAPANESE_QUOTE_GOES_ON.match(window, at))


def _bounded_pieces(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    start, end = trim_span(text, start, end)
    while start < end:
        limit = start + MAX_SENTENCE_CHARACTERS
        cut = end if end <= limit else _best_break(text, start, limit)
        piece = trim_span(text, start, cut)
        if piece[0] < piece[1]:
            yield piece
        start = cut


def _best_break(text: str, start: int, limit: int) -> int:
    """The most natural place to cut, in the last three quarters of the span."""
    for pattern in _BREAKS_BY_PREFERENCE:
        if match := pattern.match(text, start + (limit - start) // 4, limit):
            return match.end()
    return limit
