"""Which passages matter when nothing is asked: those that are central and early. It needs no model."""

import math
import re
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence

from ray_summ.text.passages import Passage
from ray_summ.text.terms import terms_of
from ray_summ.text.words import count_words

NEIGHBOURHOOD = 40  # passages; a long text has many subjects, and each has its own centre
OPENING_WORDS = 100
LEAST_POSITION_WEIGHT = 0.25
LEAST_CENTRALITY_WEIGHT = 0.4
FULL_TERMS = 6  # a passage with fewer says too little
MOST_SECTIONS = 12
REPEAT_OVERLAP, REPEATS_REMEMBERED = 0.8, 200
# Two passages that differ in one of these say different things, however alike they are.
_DECISIVE = re.compile(r"\d+|n['’]t\b|\b(?:no|not|never|none|cannot|he|she|they|we|you|i)\b")

Vector = dict[str, float]


class Salience:
    def __init__(self, passages: Sequence[Passage]) -> None:
        self.passages = passages
        self.terms = [tuple(dict.fromkeys(terms_of(passage.text))) for passage in passages]
        counts = Counter(term for terms in self.terms for term in terms)
        self.rarity = {term: math.log(1 + len(passages) / count) for term, count in counts.items()}

    def weights(self) -> list[float]:
        """For each passage, above 0 and at most 1."""
        whole = self._centre(self.terms)
        centrality: list[float] = []
        for start in range(0, len(self.terms), NEIGHBOURHOOD):
            near = self._centre(self.terms[max(0, start - NEIGHBOURHOOD // 2) : start + 3 * NEIGHBOURHOOD // 2])
            group = self.terms[start : start + NEIGHBOURHOOD]
            centrality += [self._cosine(terms, near) + self._cosine(terms, whole) for terms in group]
        best, weights, before = max(centrality) or 1, [], 0
        for passage, terms, central in zip(self.passages, self.terms, centrality, strict=True):
            # Articles open with their point, and conversations with greetings.
            position = 1 if passage.speaker else max(LEAST_POSITION_WEIGHT, (1 + before / OPENING_WORDS) ** -0.5)
            central = LEAST_CENTRALITY_WEIGHT + (1 - LEAST_CENTRALITY_WEIGHT) * central / best
            weights.append(position * central * min(1, (len(terms) + 1) / FULL_TERMS))
            before += count_words(passage.text)
        return weights

    def ranking(self, weights: Sequence[float], among: Sequence[int], spread_over: int | None) -> Iterator[int]:
        """The passages `among`, best first, without repeats.

        So that `spread_over` characters of them cover the text, each one taken makes its section's others worth less.
        """
        total = sum(len(self.passages[index].text) for index in among)
        count = min(MOST_SECTIONS, total // spread_over + 1) if spread_over else 1
        sections: list[list[int]] = [[] for _ in range(count)]
        before = 0
        for index in among:
            sections[before * count // total].append(index)
            before += len(self.passages[index].text)
        for section in sections:
            section.sort(key=lambda index: (weights[index], -index))
        shares = [0.0] * count
        taken: dict[tuple[str, ...], deque[set[str]]] = defaultdict(lambda: deque(maxlen=REPEATS_REMEMBERED))
        while open_sections := [at for at in range(count) if sections[at]]:
            at = max(open_sections, key=lambda at: weights[sections[at][-1]] / (1 + shares[at]) ** 2)
            terms = set(self.terms[index := sections[at].pop()])
            passage = self.passages[index]
            alike = taken[passage.speaker, *_DECISIVE.findall(passage.text.casefold())]
            # "Yes" twice is two answers, not a repeat.
            if len(terms) < 3 or not any(len(terms & seen) > REPEAT_OVERLAP * len(terms | seen) for seen in alike):
                alike.append(terms)
                shares[at] += len(passage.text) * count / (spread_over or total)
                yield index

    def _centre(self, passages: Iterable[tuple[str, ...]]) -> Vector:
        """A term that one passage has links it to no other, and numbers link only dates and citations."""
        counts = Counter(term for terms in passages for term in terms if not term.isdigit())
        centre = {term: math.log(count) * self.rarity[term] for term, count in counts.items() if count > 1}
        norm = math.hypot(*centre.values())
        return {term: value / norm for term, value in centre.items()}

    def _cosine(self, terms: tuple[str, ...], centre: Vector) -> float:
        norm = math.hypot(*map(self.rarity.__getitem__, terms)) or 1
        return sum([self.rarity[term] * centre[term] for term in terms if term in centre]) / norm
