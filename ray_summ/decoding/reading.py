"""What a generator reads of a document: all of it, or the passages that a selector chose."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise, takewhile
from typing import Any

from ray_summ.controls import Controls
from ray_summ.models.generator import Generator, Source
from ray_summ.records import Document, Span
from ray_summ.selection.weighing import Weighed
from ray_summ.text.passages import Excerpt, Passage, iter_passages

ANSWER_CHARACTERS = 2400  # about 400 words; given more, a generator strays from the query
LEAST_ANSWER_WORDS = 30
CHARACTERS_A_WORD_ASKED = 18  # three words read for each one written
# A generator writes about the start of what it reads, so a long summary of a long text is written in sections.
SECTION_WORDS, MOST_SECTIONS, WINDOWS_FOR_SECTIONS = 25, 16, 2
OPENING_SHARE = 0.7  # of what is read of an article is its opening, unbroken; the longer the text, the less
FIT_MARGIN = 0.98


@dataclass(frozen=True)
class Reading:
    document: Document
    source: Source  # of `document`
    controls: Controls
    excerpt: Excerpt | None = None  # None where `document` is the whole
    weights: Sequence[Span] | None = None  # in `document`

    @property
    def text(self) -> str:
        """The part that fits the window."""
        return self.document.text[: round(self.source.read_fraction * len(self.document.text))]

    def passages(self) -> Sequence[Passage]:
        if self.excerpt:
            return self.excerpt.passages
        read = len(self.text)
        return list(takewhile(lambda passage: passage.start < read, iter_passages(self.document)))


def choose_readings(
    generator: Generator, weighed: Weighed, controls: Controls, window: int, narrowed: int | None
) -> Iterator[Reading]:
    """`window` is about how many characters fit. `narrowed` is as many as a preset would rather read."""
    asked_words = controls.word_limit or SECTION_WORDS * (controls.sentences or 0)
    if weighed.on_topic and controls.query:
        narrowed = min(narrowed or ANSWER_CHARACTERS, ANSWER_CHARACTERS)
    room = (
        min(window, max(narrowed, CHARACTERS_A_WORD_ASKED * asked_words * (not controls.max_words)))
        if narrowed
        else window
    )
    is_long = not weighed.on_topic and weighed.characters > WINDOWS_FOR_SECTIONS * window
    count = min(asked_words // SECTION_WORDS, MOST_SECTIONS, 2 * weighed.characters // window) if is_long else 1
    if count < 3:
        is_plain_prose = not (weighed.on_topic or weighed.passages[-1].speaker)
        opening = is_plain_prose * OPENING_SHARE * room * min(1, WINDOWS_FOR_SECTIONS * window / weighed.characters)
        yield _reading(generator, weighed, controls, room, None, opening)
        return
    before = list(accumulate((len(passage.text) for passage in weighed.passages), initial=0))
    bounds = sorted({bisect_left(before, before[-1] * number // count) for number in range(count + 1)})
    count = len(bounds) - 1
    for number, (start, stop) in enumerate(pairwise(bounds)):
        share = ((controls.word_limit or controls.sentences or 0) + number) // count
        shares: Any = {name: share for name in ("words", "max_words", "sentences") if getattr(controls, name)}
        own = replace(controls, **shares)
        own_room = min(room, max(window // 3, CHARACTERS_A_WORD_ASKED * asked_words // count))
        yield _reading(generator, weighed, own, own_room, range(start, stop))


def _reading(
    generator: Generator, weighed: Weighed, controls: Controls, room: int, among: range | None, opening: float = 0
) -> Reading:
    # Given more than the answer, a generator writes about the rest. Only a turn needs others around it to make sense.
    needs_context = bool(weighed.passages[-1].speaker) and not weighed.speaker
    least_words = needs_context * max(LEAST_ANSWER_WORDS, 2 * (controls.words or 0))
    chosen = list(weighed.best(room, least_words, among, opening))
    while True:
        excerpt = Excerpt.of(_arranged(chosen, by_rank=bool(weighed.on_topic and controls.query)))
        weights = None
        if weighed.on_topic and generator.takes_weights:
            weights = excerpt.spans(weighed.weights[passage.number] for passage in excerpt.passages)
        source = generator.read(excerpt.document, weights)
        if source.read_fraction == 1 or len(chosen) == 1:
            return Reading(excerpt.document, source, controls, excerpt, weights)
        excess = (1 - FIT_MARGIN * source.read_fraction) * len(excerpt.document.text)
        while excess > 0 and len(chosen) > 1:
            excess -= len(chosen.pop().text) + 1


def _arranged(best_first: list[Passage], by_rank: bool) -> list[Passage]:
    """In the source's order, or with the best run of neighbouring passages first, where a generator looks most."""
    if not by_rank:
        return sorted(best_first)
    runs: list[list[Passage]] = []
    for passage in sorted(best_first):
        # An article's own opening would outshine the answer that follows it. In a dialogue, what precedes is context.
        leads = passage is best_first[0] and not passage.speaker
        if not runs or leads or passage.number > runs[-1][-1].number + 1:
            runs.append([])
        runs[-1].append(passage)
    ranks = {passage.number: rank for rank, passage in enumerate(best_first)}
    return [passage for run in sorted(runs, key=lambda run: min(ranks[p.number] for p in run)) for passage in run]
