"""Which passages answer a query, by a pretrained model that scores texts against it."""

import math
from collections.abc import Iterator, Sequence
from typing import Protocol

from ray_summ.models.selector import LEAST_WEIGHT
from ray_summ.text.passages import Excerpt, Passage
from ray_summ.text.terms import terms_of

CHUNK_CHARACTERS = 600  # a sentence alone often does not say what it is about
CHUNKS_SPLIT = 6  # the best chunks' sentences are then scored one by one
# What a sentence loses of its distance from its chunk's best. In speech, one sentence alone says less.
SHARE_IN_PROSE, SHARE_IN_SPEECH = 0.7, 0.4
TEMPERATURE = 2.0
# In logits. Below the first nothing is a match, and below the second only what shares a word with the query.
NO_MATCH, WEAK_MATCH = -10.5, -8.0


class Scorer(Protocol):
    def scores(self, query: str, texts: Sequence[str]) -> list[float]:
        """Logits of each text's answering the query."""


def relevance_weights(scorer: Scorer, passages: Sequence[Passage], query: str) -> list[float] | None:
    """The best passage gets 1. None if the text does not touch the query."""
    chunks = list(_chunks(passages))
    texts = [Excerpt.of(passages[chunk.start : chunk.stop]).document.text for chunk in chunks]
    by_chunk = scorer.scores(query, texts)
    logits = [logit for chunk, logit in zip(chunks, by_chunk, strict=True) for _ in chunk]
    best = sorted(range(len(chunks)), key=lambda at: -by_chunk[at])[:CHUNKS_SPLIT]
    alone = iter(scorer.scores(query, [passages[index].attributed for at in best for index in chunks[at]]))
    for at in best:
        own = {index: next(alone) for index in chunks[at]}
        peak = max(own.values())
        for index, logit in own.items():
            share = SHARE_IN_SPEECH if passages[index].speaker else SHARE_IN_PROSE
            logits[index] = max(by_chunk[at], peak) - share * (peak - logit)
    top = max(logits)
    shares_a_word = not set(terms_of(query)).isdisjoint(term for at in best for term in terms_of(texts[at]))
    if top < (NO_MATCH if shares_a_word else WEAK_MATCH):
        return None
    return [max(LEAST_WEIGHT, math.exp((logit - top) / TEMPERATURE)) for logit in logits]


def _chunks(passages: Sequence[Passage]) -> Iterator[range]:
    start = size = 0
    for at, passage in enumerate(passages):
        if size and size + len(passage.text) > CHUNK_CHARACTERS:
            yield range(start, at)
            start, size = at, 0
        size += len(passage.attributed)
    yield range(start, len(passages))
