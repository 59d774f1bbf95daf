"""One weight for each passage of a document, from its salience, the query and the speaker."""

import threading
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean

from ray_summ.controls import Controls
from ray_summ.errors import RowError
from ray_summ.models.selector import LEAST_WEIGHT, Selector
from ray_summ.records import Document
from ray_summ.selection.relevance import Scorer, relevance_weights
from ray_summ.selection.requests import asks_for_a_summary, is_general
from ray_summ.selection.salience import Salience
from ray_summ.selection.speaker import find_speaker, speaker_weights
from ray_summ.text.passages import Excerpt, Passage, iter_passages
from ray_summ.text.speech import without_hesitations
from ray_summ.text.words import count_words

# Salience's exponent beside a control. Much that is said in a meeting is on the topic and still says nothing.
SALIENCE_IN_PROSE, SALIENCE_IN_SPEECH = 0.5, 3.0
ON_TOPIC_IN_PROSE, ON_TOPIC_IN_SPEECH = 0.03, 0.003  # of the best passage's relevance
LEAST_SPEAKER_TERMS = 2
OPENING_WEIGHT = 1000.0  # more than a full section costs
USUAL_WORDS = 30  # what a trained selector is told when no length is asked for


class NoMatch(Exception):
    """The document does not touch the query, or the speaker says no word in it."""


@dataclass(frozen=True)
class Weighed:
    salience: Salience
    weights: list[float]  # the best is 1
    on_topic: list[bool] | None  # None where nothing steers
    speaker: str | None

    @property
    def passages(self) -> Sequence[Passage]:
        return self.salience.passages

    @property
    def characters(self) -> int:
        return sum(len(passage.text) for passage in self.passages)

    @property
    def speaker_says_something(self) -> bool:
        """More than "Oh no". A summary that had to open with such a speaker would give them someone else's words."""
        terms = zip(self.passages, self.salience.terms, strict=True)
        return sum(len(own) for passage, own in terms if passage.speaker == self.speaker) >= LEAST_SPEAKER_TERMS

    def best(
        self, room: int, least_words: int = 0, among: range | None = None, opening: float = 0
    ) -> Iterator[Passage]:
        """Best first, until `room` characters are full. Passages off the topic come only to reach `least_words`.

        Those in the first `opening` characters come before all others.
        """
        indices, on_topic = among or range(len(self.passages)), self.on_topic
        groups: list[Sequence[int]] = [indices]
        if on_topic:
            groups = [[at for at in indices if on_topic[at] == wanted] for wanted in (True, False)]
        # An answer is where it is, but a summary covers the text.
        spread = room if on_topic is None or self.speaker else None
        words, turns = 0, set()
        weights = [
            weight + OPENING_WEIGHT * (p.end <= opening) for weight, p in zip(self.weights, self.passages, strict=True)
        ]
        for group in filter(None, groups):
            for index in self.salience.ranking(weights, group, spread):
                passage = self.passages[index]
                room -= len(passage.text if passage.turn in turns else passage.attributed) + 1
                if words and (room < 0 or (on_topic and not on_topic[index] and words >= least_words)):
                    return
                words += count_words(passage.text)
                turns.add(passage.turn)
                yield passage


class Weigher:
    def __init__(self, trained: Selector | None, load_scorer: Callable[[], Scorer]) -> None:
        self.trained, self._load_scorer = trained, load_scorer
        self._scorer: Scorer | None = None
        self._loading = threading.Lock()

    @property
    def scorer(self) -> Scorer:
        """Loaded at the first query, so that those who ask none download nothing."""
        with self._loading:
            self._scorer = self._scorer or self._load_scorer()
            return self._scorer

    def expect_queries(self) -> None:
        if not (self.trained and self.trained.needs_query):
            _ = self.scorer

    def weigh(self, document: Document, controls: Controls, by_trained: bool, verbatim: bool) -> Weighed:
        """`by_trained` has a trained selector judge even if it reads no query. Raises `NoMatch` and `RowError`."""
        if not (passages := list(iter_passages(document))):
            raise RowError("empty", "no one says a word in the document; give some text to summarize")
        passages = passages if verbatim else list(without_hesitations(passages))
        salience, steering, query = Salience(passages), [], controls.query
        speaker = controls.speaker and find_speaker(document, controls.speaker)
        if speaker and not any(passage.speaker == speaker for passage in passages):
            raise NoMatch
        if speaker:
            steering.append(speaker_weights(document, passages, speaker))
        weights = salience.weights()
        if self.trained and self.trained.needs_query:
            steering.append(_sentence_means(self.trained, passages, controls))
        elif query and not asks_for_a_summary(query):
            # Only what bears on the speaker can answer for them.
            heard = [passage for passage in passages if not speaker or steering[0][passage.number] > LEAST_WEIGHT]
            if relevance := relevance_weights(self.scorer, heard, query):
                found = dict(zip((passage.number for passage in heard), relevance, strict=True))
                steering.append([found.get(passage.number, LEAST_WEIGHT) for passage in passages])
            elif not is_general(query):
                raise NoMatch
        if by_trained and self.trained and not self.trained.needs_query:
            weights = _product([weights, _sentence_means(self.trained, passages, controls)])
        if not steering:
            return Weighed(salience, _product([weights]), None, None)
        steered = _product(steering)
        exponent = SALIENCE_IN_SPEECH if document.turns and not (speaker or verbatim) else SALIENCE_IN_PROSE
        weights = _product([steered, [weight**exponent for weight in weights]])
        least = ON_TOPIC_IN_SPEECH if document.turns else ON_TOPIC_IN_PROSE
        return Weighed(salience, weights, [weight >= least for weight in steered], speaker)


def _product(factors: Iterable[list[float]]) -> list[float]:
    first, *others = factors
    for other in others:
        first = [one * two for one, two in zip(first, other, strict=True)]
    best = max(first)
    return [max(LEAST_WEIGHT, weight / best) for weight in first]


def _sentence_means(selector: Selector, passages: Sequence[Passage], controls: Controls) -> list[float]:
    """It reads a window at a time."""
    means: list[float] = []
    while len(means) < len(passages):
        excerpt = Excerpt.of(passages[len(means) : len(means) + selector.window // 4 + 1])
        spans = selector.weigh(excerpt.document, controls.query, controls.word_limit or USUAL_WORDS)
        read: dict[int, list[float]] = {}
        for span in spans:
            read.setdefault(max(0, bisect_right(excerpt.starts, span.start) - 1), []).append(span.weight)
        is_cut = spans[-1].end < len(excerpt.document.text)
        means += [fmean(read.get(at, [LEAST_WEIGHT])) for at in range(max(1, max(read) + 1 - is_cut))]
    return means
