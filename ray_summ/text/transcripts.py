"""Dialogues as programs export them: WebVTT and SRT subtitles, and WhatsApp chats."""

import html
import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

from ray_summ.records import Turn
from ray_summ.text.turns import DATE, TIME, is_speaker, turn_at

_CLOCK = r"(?:\d{1,3}:)?\d{1,2}:\d{1,2}(?:[.,]\d{1,7})?"
_TIMING = re.compile(rf"[ \t]*({_CLOCK}) *--> *{_CLOCK}")
_OPENS_SUBTITLES = re.compile(rf"\ufeff?\s*+(?:WEBVTT\b|\d+\s+{_CLOCK} *-->)")
_LINE = re.compile(r"([^\r\n]*)(?:\r\n|\r|\n|\Z)")
_TAG = re.compile(r"<[^<>\n]{1,100}>|\{\\[^{}\n]{1,100}\}")
_CUE_SPEAKER = re.compile(
    r"[ \t]*+(?:(?:-|>>|&gt;&gt;) *+|<(?!v[ .])[^<>]{1,100}>|\{\\[^{}]{1,100}\})*+"
    r"(?:<v(?:\.[^ >]*)? (?P<voice>[^>]{1,100})>|\[?(?P<label>[^\s:：<\[][^:：<\]]{0,59})\]?(?::\s|：))?"
)
_LATER_VOICE = re.compile(r"<v[ .]")
# A part of the day may be a word of any language, before the time or after it.
_TIME_OF_DAY = rf"[^\W\d]{{0,4}} ?(?:{TIME}|\d{{1,2}}\.\d\d(?:\.\d\d)?)(?:\s[^\W\d]{{2,6}}\.?)?"
_MESSAGE = re.compile(
    rf"(?:^|(?<=\r))[\ufeff\u200e]*\[?(?P<time>{DATE}\.?,? {_TIME_OF_DAY}|{_TIME_OF_DAY}, {DATE})(?:\] | [-–] )"
    r"(?:(?P<speaker>(?:[^\r\n:：\"“]|[\"“][^\r\n:\"”]{1,20}[\"”]){1,60})(?::\s|：))?",
    re.MULTILINE,
)
# iOS marks what the program wrote with a direction mark, and Android puts it in angle brackets.
_NOT_SAID = re.compile(r"\u200e|<[^<>\n]{1,60}>\Z|(?:This message was|You) deleted(?: this message)?\.?\Z|null\Z")
_EDITED = re.compile(r" ?\u200e?<This message was edited>\s*\Z")


def without_markup(subtitle: str) -> str:
    return " ".join(html.unescape(_TAG.sub("", subtitle)).split())


def subtitle_turns(text: str) -> tuple[Turn, ...] | None:
    """One for each line of each cue. A speaker goes on until the next is named. None if these are not subtitles."""
    if not _OPENS_SUBTITLES.match(text):
        return None
    lines = [(_CUE_SPEAKER.match(text, start, end), end, time) for start, end, time in _cue_lines(text)]
    labels = Counter(opening["label"] for opening, _, _ in lines if opening and opening["label"])
    # A line may have a colon for other reasons. So a label alone is no speaker, unless it recurs or is in capitals.
    names = {name for name, count in labels.items() if name[0] == "+" or is_speaker(name, count)}
    if "<v" in text or not names:
        names = set()
    elif 2 * labels.total() <= len({time for _, _, time in lines}):
        are_labelled = len(names) > 1 or any(name.isupper() or labels[name] > 1 for name in names)
        names = {name for name in names if are_labelled and (labels[name] > 1 or not name.islower())}
    turns: list[Turn] = []
    speaker = previous = ""
    for opening, end, time in lines:
        assert opening
        start = opening.end()
        if opening["voice"] or opening["label"] in names:
            speaker = html.unescape(opening["voice"] or opening["label"]).strip()
        elif opening["label"]:
            start = opening.start()
        said = without_markup(text[start:end])
        if said and f"{speaker} {said}" != previous:  # rolling captions show each line twice
            turns.append(turn_at(text, speaker, start, end, time))
            previous = f"{speaker} {said}"
    return tuple(turns)


def chat_export_turns(text: str) -> tuple[Turn, ...] | None:
    """Only a line that starts with a date starts a message. None if this is not such an export."""
    if not _MESSAGE.match(text, len(text[:200]) - len(text[:200].lstrip())):
        return None
    messages, turns = list(_MESSAGE.finditer(text)), []
    for message, end in zip(messages, [*(later.start() for later in messages[1:]), len(text)], strict=True):
        if speaker := (message["speaker"] or "").strip("\u200e\u202a\u202c\u202f\xa0~ "):
            edited = _EDITED.search(text, max(message.end(), end - 40), end)
            turn = turn_at(text, speaker, message.end(), edited.start() if edited else end, message["time"])
            turns += [] if _NOT_SAID.match(turn.text) else [turn]
    # A log has dated lines too, but no names on most of them. A new group opens with several notices.
    named = [bool(message["speaker"]) for message in messages]
    is_chat = 2 * sum(named) > len(named) or (sum(named) > 1 and all(named[named.index(True) :]))
    return tuple(turns) if is_chat else None


def _cue_lines(text: str) -> Iterator[tuple[int, int, str]]:
    time = None
    for line in _LINE.finditer(text):
        if timing := _TIMING.match(line[1]):
            time = timing[1]
        elif not line[1]:
            time = None
        elif time and not (line[1].strip().isdigit() and _TIMING.match(text, line.end())):  # the next cue's number
            voices = (voice.start() for voice in _LATER_VOICE.finditer(text, line.start(1) + 8, line.end(1)))
            yield from ((start, end, time) for start, end in pairwise([line.start(1), *voices, line.end(1)]))
