"""Where a text names a speaker."""

import re
from collections.abc import Collection, Iterator

from ray_summ.records import Document
from ray_summ.text.words import UNSPACED_SCRIPTS

_SPACED_LETTER = rf"[^\W{UNSPACED_SCRIPTS}]"
_ROLE = re.compile(r"(?<=\S)(?:, (?:[A-Z]{2}|[a-z]).*| \(.*\))\Z")
_TITLES = frozenset({"the", "mr", "mrs", "ms", "miss", "dr", "prof", "sir"})


def speakers_of(document: Document) -> list[str]:
    """In the order in which they first speak."""
    return [speaker for speaker in dict.fromkeys(turn.speaker for turn in document.turns) if speaker]


def as_written(speaker: str) -> str:
    """The label "NEAL CONAN, HOST" is "Neal Conan" in a sentence."""
    name = _ROLE.sub("", speaker)
    return name.title() if name.isupper() and " " in name else name


class Names:
    """A speaker is named in full, or by a first name that no other speaker has."""

    def __init__(self, speakers: Collection[str]) -> None:
        firsts: dict[str, list[str]] = {}
        for speaker in speakers:
            firsts.setdefault(as_written(speaker).split()[0], []).append(speaker)
        self.speaker_called = {
            first: owners[0] for first, owners in firsts.items() if len(owners) == 1 and _is_first_name(first)
        } | {form: speaker for write in (as_written, str) for speaker in speakers for form in [write(speaker)]}
        forms = "|".join(map(re.escape, sorted(self.speaker_called, key=len, reverse=True)))
        self.pattern = re.compile(rf"(?<!{_SPACED_LETTER})(?:{forms})(?!{_SPACED_LETTER})")

    def mentions(self, text: str) -> Iterator[tuple[str, re.Match[str]]]:
        return ((self.speaker_called[match.group()], match) for match in self.pattern.finditer(text))


def _is_first_name(word: str) -> bool:
    return len(word) > 1 and word[0].isupper() and word.rstrip(".").lower() not in _TITLES
