"""Which of the passages that a generator read its summary rests on."""

import math
from collections import Counter
from collections.abc import Sequence

from ray_summ.records import Span
from ray_summ.text.passages import Passage
from ray_summ.text.sentences import iter_sentence_spans
from ray_summ.text.terms import terms_of

LEAST_SHARE = 0.15
PASSAGES_A_SENTENCE = 3


def evidence_for(summary: str, passages: Sequence[Passage]) -> tuple[Span, ...]:
    """For each of its sentences, the few passages that supply most of its words, rare words counting more.

    A span's weight is the share of a sentence that it supplies.
    """
    said = [set(terms_of(passage.text)) for passage in passages]
    # A speaker's name counts only beside something that they said.
    named = [terms.union(terms_of(passage.speaker)) for terms, passage in zip(said, passages, strict=True)]
    counts = Counter(term for terms in named for term in terms)
    weights: dict[int, float] = {}

    def worth(terms: set[str]) -> float:
        return math.fsum(math.log(1 + len(passages) / (counts[term] or 1)) for term in terms)

    for start, end in iter_sentence_spans(summary):
        wanted = set(terms_of(summary[start:end]))
        left, total = set(wanted), worth(wanted)
        for found in range(PASSAGES_A_SENTENCE):
            gains = {at: worth(left & terms) for at, terms in enumerate(named) if not left.isdisjoint(said[at])}
            best = max(gains, key=gains.__getitem__, default=None)
            if best is None or (found and gains[best] < LEAST_SHARE * total):
                break
            weights[best] = max(weights.get(best, 0), round(worth(wanted & named[best]) / total, 3))
            left -= named[best]
    return tuple(sorted((passages[at].span(weight) for at, weight in weights.items()), key=lambda span: span.start))
