"""Finds who says what in a transcript."""

import re
from collections import Counter

from ray_summ.records import Turn
from ray_summ.text.words import trim_span

TIME = r"\d{1,2}[:：]\d\d(?:[:：]\d\d)?(?:[.,]\d{1,3})?(?:\s?[AaPp]\.?\s?[Mm]\b\.?)?"
DATE = r"\d{1,4}[./-]\d{1,2}[./-]\d{1,4}"
_TIMESTAMP = rf"[\[(]?(?:{DATE},?[ T])?{TIME}(?: ?(?:-->|-|–) ?{TIME})?[\])]?"
_LABEL = re.compile(
    rf"(?:^|(?<=\r))\ufeff?[ \t]*+(?:(?P<before>{_TIMESTAMP})[ \t]*+(?:[-–|][ \t]*+)?)?+"
    r"(?P<speaker>[^\s:：][^\r\n:：]{0,59}?)"
    rf"(?P<after> ?(?=[\[(]){_TIMESTAMP}| {_TIMESTAMP}(?=[:：]\D))?"
    r"[:：](?!//|\\)(?!(?<=\d[:：])\d)",  # not a URL, a drive or a time
    re.MULTILINE,
)
_NON_BLANK_LINE = re.compile(r"\S[^\r\n]*")
_LETTER = re.compile(r"[^\W\d_]")
_ASIDE = re.compile(r"\([^()]*\)")
_NOT_A_SPEAKER = re.compile(
    # Headings, captions and mail headers.
    r"\A(?:(?:editor['’]s |please )?notes?|nb|p\.?s\.?|updated?|edit|correction|breaking|exclusive|warning|caution|tip"
    r"|(?:also )?read(?: more)?|related|see also|watch|sources?|photos?|image|video|caption|credit|example|link|url"
    r"|title|date|time|location|subject|from|to|b?cc|re|sent|published|agenda|attendees|summary|abstract|keywords"
    r"|background|introduction|objectives?|methods?|results?|conclusions?|(?:step|figure|table|chapter|section) \d+"
    r"|mailto|tel|注|出典|写真)\Z"
    # Datelines.
    r"|\((?:reuters|ap|afp|cnn|upi|pti|ani|ians|dpa|efe|xinhua|bloomberg)\)"
    r"|, (?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.? \d"
    # Prose that leads up to a colon.
    r"| (?:said|says|added|wrote|asked|replied|reads?|is|are|was|were|follows|include[sd]?)\Z|[!?。、]|\A[-*•\"“]",
    re.IGNORECASE,
)
_NAME_PARTICLES = frozenset({"al", "and", "bin", "da", "de", "del", "der", "di", "du", "la", "le", "of", "van", "von"})
_SHORT_TURN_CHARACTERS = 300


def parse_turns(text: str) -> tuple[Turn, ...]:
    """The turns of a dialogue written as "Name: text" lines, or none if the text is prose."""
    labels = _speaker_labels(text)
    if not _is_dialogue(text, labels):
        return ()
    ends = [label.start() for label in labels[1:]] + [len(text)]
    turns = [
        turn_at(text, _speaker(label), label.end(), end, _time(label)) for label, end in zip(labels, ends, strict=True)
    ]
    preamble = turn_at(text, "", 0, labels[0].start(), None)
    return (preamble, *turns) if preamble.text else tuple(turns)


def turn_at(text: str, speaker: str, start: int, end: int, time: str | None) -> Turn:
    start, end = trim_span(text, start, end)
    return Turn(speaker, text[start:end], start, end, time)


def _time(label: re.Match[str]) -> str | None:
    return (label["before"] or label["after"] or "").strip("[]() ") or None


def _speaker(label: re.Match[str]) -> str:
    return label["speaker"].rstrip()


def _speaker_labels(text: str) -> list[re.Match[str]]:
    labels = list(_LABEL.finditer(text))
    speakers = {name for name, count in Counter(map(_speaker, labels)).items() if is_speaker(name, count)}
    return [label for label in labels if _speaker(label) in speakers]


def is_speaker(name: str, occurrences: int) -> bool:
    if not _LETTER.search(name) or _NOT_A_SPEAKER.search(name):
        return False
    words = _ASIDE.sub("", name).split()
    is_capitalised = all(not word[0].islower() or word in _NAME_PARTICLES for word in words)
    return len(words) <= 2 or is_capitalised or occurrences > 1


def _is_dialogue(text: str, labels: list[re.Match[str]]) -> bool:
    """An article may have a few labelled lines. A dialogue has mostly those, or speakers who take turns."""
    if len(labels) < 2:
        return False
    preamble_length = labels[0].start()
    speakers = len(set(map(_speaker, labels)))
    if speakers > 1 and len(labels) > speakers and preamble_length < len(text) / 2:
        return True
    if speakers > 1 and preamble_length == 0 and len(text) <= _SHORT_TURN_CHARACTERS * len(labels):
        return True
    return 2 * len(labels) > sum(1 for _ in _NON_BLANK_LINE.finditer(text))
