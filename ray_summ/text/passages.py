"""A document as the pieces that a selector chooses among: its sentences, each within one turn."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from ray_summ.records import Document, Span, Turn
from ray_summ.text.sentences import ends_sentence, iter_sentence_spans
from ray_summ.text.transcripts import without_markup
from ray_summ.text.words import has_words

SUBTITLE_CHARACTERS = 200  # automatic captions have no full stops


class Passage(NamedTuple):
    start: int
    end: int
    text: str  # without markup
    speaker: str
    time: str | None
    turn: int
    number: int

    def span(self, weight: float) -> Span:
        return Span(self.start, self.end, weight, self.speaker or None, self.time)

    @property
    def attributed(self) -> str:
        return f"{self.speaker}: {self.text}" if self.speaker else self.text


def iter_passages(document: Document) -> Iterator[Passage]:
    if document.has_markup:
        yield from _subtitle_sentences(document)
        return
    number = 0
    for index, turn in enumerate(document.turns or [Turn("", document.text, 0, len(document.text))]):
        for start, end in iter_sentence_spans(turn.text):
            if has_words(text := turn.text[start:end]):
                yield Passage(turn.start + start, turn.start + end, text, turn.speaker, turn.time, index, number)
                number += 1


def _subtitle_sentences(document: Document) -> Iterator[Passage]:
    """A sentence runs on over several lines and cues."""
    first, said, number = 0, [], 0
    for index, turn in enumerate(turns := document.turns):
        said.append(without_markup(turn.text))
        text, goes_on = " ".join(said), index + 1 < len(turns) and turns[index + 1].speaker == turn.speaker
        if ends_sentence(text) or len(text) > SUBTITLE_CHARACTERS or not goes_on:
            if has_words(text):
                yield Passage(turns[first].start, turn.end, text, turn.speaker, turns[first].time, first, number)
                number += 1
            first, said = index + 1, []


@dataclass(frozen=True)
class Excerpt:
    """Some passages as a document of their own, in which every turn keeps its speaker."""

    document: Document
    passages: Sequence[Passage]
    starts: Sequence[int]  # of each passage in the excerpt's text

    @classmethod
    def of(cls, passages: Sequence[Passage]) -> "Excerpt":
        pieces, starts, length = [], [], 0
        openers: list[tuple[str, int, int]] = []  # each turn's speaker, and where its line and its speech start
        for previous, passage in zip([None, *passages], passages, strict=False):
            if previous and previous.speaker == passage.speaker and (previous.turn == passage.turn or previous.time):
                gap = " " if previous.time or ends_sentence(previous.text) else "\n"
            else:
                gap = "\n" * bool(previous) + f"{passage.speaker}: " * bool(passage.speaker)
                openers.append((passage.speaker, length, length + len(gap)))
            starts.append(length + len(gap))
            pieces += [gap, passage.text]
            length = starts[-1] + len(passage.text)
        text, ends = "".join(pieces), [*(line for _, line, _ in openers[1:]), length]
        turns = tuple(Turn(who, text[at:end], at, end) for (who, _, at), end in zip(openers, ends, strict=True))
        return cls(Document(text, turns if any(turn.speaker for turn in turns) else ()), passages, starts)

    def spans(self, weights: Iterable[float]) -> list[Span]:
        """One for each passage, which takes in the name before it."""
        ends = [start + len(passage.text) for start, passage in zip(self.starts, self.passages, strict=True)]
        return [Span(*span) for span in zip([0, *ends[:-1]], ends, weights, strict=True)]

    def in_source(self, spans: Iterable[Span]) -> list[Span]:
        """The excerpt's spans as the source's, in its order. Those on a speaker's name are left out."""
        found: dict[tuple[int, int], Span] = {}
        for span in spans:
            at = bisect_right(self.starts, span.start) - 1
            if at >= 0 and (offset := span.start - self.starts[at]) < len((passage := self.passages[at]).text):
                start = passage.start + offset
                place = start, min(start + span.end - span.start, passage.end)
                if len(passage.text) != passage.end - passage.start:  # markup lay between its words
                    place = passage.start, passage.end
                weight = max(span.weight, found[place].weight if place in found else 0)
                found[place] = replace(passage.span(weight), start=place[0], end=place[1])
        return [found[place] for place in sorted(found)]


def with_speakers(document: Document, spans: Iterable[Span]) -> tuple[Span, ...]:
    """Each with the speaker and the time of the turn in which it ends."""
    if not document.turns:
        return tuple(spans)
    ends = [turn.end for turn in document.turns[:-1]]
    turns = ((span, document.turns[bisect_right(ends, span.end - 1)]) for span in spans)
    return tuple(replace(span, speaker=turn.speaker or None, time=turn.time) for span, turn in turns)
