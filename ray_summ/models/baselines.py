"""Summaries that need no model: a few of the source's own sentences, or of a dialogue's turns."""

import heapq
from collections.abc import Callable, Iterator
from itertools import islice

from ray_summ.records import Document, Span, Summary
from ray_summ.text.passages import iter_passages, with_speakers
from ray_summ.text.sentences import iter_sentence_spans
from ray_summ.text.words import count_words, has_words


def lead_3(document: Document) -> list[tuple[int, int]]:
    return list(islice(_units(document), 3))


def longest_3(document: Document) -> list[tuple[int, int]]:
    """The three with the most characters, longest first, as in Gliwa et al. (2019)."""
    return heapq.nlargest(3, _units(document), key=lambda span: span[1] - span[0])


BASELINES: dict[str, Callable[[Document], list[tuple[int, int]]]] = {"lead-3": lead_3, "longest-3": longest_3}


def baseline_summary(name: str, document: Document) -> Summary:
    """Its sentences or turns, one a line."""
    spans = BASELINES[name](document)
    cleaned = {(p.start, p.end): p.attributed for p in iter_passages(document)} if document.has_markup else {}
    text = "\n".join(cleaned.get(span) or " ".join(document.text[span[0] : span[1]].splitlines()) for span in spans)
    return Summary(text, count_words(text), "stop", 1.0, with_speakers(document, (Span(*span, 1.0) for span in spans)))


def _units(document: Document) -> Iterator[tuple[int, int]]:
    if document.has_markup:
        return ((passage.start, passage.end) for passage in iter_passages(document))
    spans = _named_turns(document) if document.turns else iter_sentence_spans(document.text)
    return (span for span in spans if has_words(document.text[span[0] : span[1]]))


def _named_turns(document: Document) -> Iterator[tuple[int, int]]:
    previous_end = 0
    for turn in document.turns:
        if turn.text:
            name_start = document.text.rfind(turn.speaker, previous_end, turn.start)
            yield (name_start if name_start >= 0 else turn.start), turn.end
        previous_end = turn.end
