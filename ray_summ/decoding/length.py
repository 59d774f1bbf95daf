"""Length control: among the places where the model itself would end a sentence, choose one that meets the budget."""

import math
import re
from dataclasses import dataclass, replace

from ray_summ.controls import Controls
from ray_summ.decoding.hypothesis import Hypothesis, Result
from ray_summ.models.generator import SearchSettings
from ray_summ.records import FinishReason
from ray_summ.text.sentences import ends_sentence, goes_on_with, has_open_quote, is_unfinished

TOKENS_A_WORD = 3  # an upper bound, in practice
TOKENS_A_SENTENCE = 80
WORDS_A_SENTENCE = 14  # a usual one
FILLABLE_SHARE = 0.5  # of a source's words; a model that is pushed to write more invents
EXCERPT_SHARE = 0.7  # of the words of an excerpt, which is denser
# What a missing word costs, in nats, against a less likely ending.
AIM_PULL = 1.3
COUNTDOWN_PULL = 3.0  # such a model has a fluent way to end on time; a stock one, pulled so hard, loses its grammar
CEILING_PULL = 0.1
OPEN_QUOTE_COST = 6.0
NO_FULL_STOP_COST = 4.0
LAST_WORDS = 8  # so near an aim, the beam widens to find more endings
LEAST_FULL_STOP = math.log(0.003)  # a full stop that the model finds less likely than this is not its own
_GOES_ON = re.compile(r"[A-Za-z0-9]")


@dataclass(frozen=True)
class Budget:
    ceiling: int  # in words, never exceeded
    aim: int | None = None
    sentences: int | None = None
    counts_down: bool = False  # such a model writes a full stop on time, whatever came before it
    subject: str | None = None  # the name that it is made to open with, which must not grow into another


def planned_words(controls: Controls, usual_words: int | None, read_words: int, document_words: int) -> int | None:
    """The length that a selector and a countdown are told."""
    words = controls.words
    if usual_words and controls.sentences:
        words = controls.sentences * min(WORDS_A_SENTENCE, usual_words)
    elif usual_words and not words:
        words = min(usual_words, controls.max_words or usual_words)
    return words and min(words, max(1, round(min(document_words * FILLABLE_SHARE, read_words * EXCERPT_SHARE))))


def plan_length(
    controls: Controls,
    settings: SearchSettings,
    max_positions: int,
    source_words: int,
    document_words: int,
    source_sentences: int,
) -> tuple[SearchSettings, Budget]:
    """Fit a model's usual limits to one request. No summary is longer than its source or is padded out to a length."""
    ceiling = min(controls.word_limit or source_words, source_words)
    aim = planned_words(controls, None, source_words, document_words)
    sentences = min(controls.sentences, source_sentences) if controls.sentences else None
    wanted = TOKENS_A_SENTENCE * (sentences or 0) + TOKENS_A_WORD * min(controls.word_limit or 0, ceiling)
    least = 0 if aim or sentences else min(settings.min_tokens, source_words // 3, ceiling * 2 // 3)
    most = min(max(settings.max_tokens, wanted), max_positions)
    return replace(settings, min_tokens=least, max_tokens=most), Budget(ceiling, aim, sentences)


class LengthControl:
    """Remembers the best ending that a search passes.

    An ending's regret is how many nats it lies behind what the model would have written with no budget.
    """

    def __init__(self, budget: Budget) -> None:
        self.budget = budget
        self.frontier = 0.0  # the best score of this step, had no candidate been refused
        self.handicap = 0.0  # what refusing candidates has cost so far
        self.best: Result | None = None
        self.best_value = -math.inf
        self.last_whole_word: Hypothesis | None = None

    @property
    def lets_model_stop(self) -> bool:
        return not (self.budget.aim or self.budget.sentences)

    @property
    def is_settled(self) -> bool:
        """Whether no later ending can be better."""
        return self.best_value >= -self.handicap

    def is_closing(self, hypothesis: Hypothesis) -> bool:
        return self.budget.aim is not None and hypothesis.words > self.budget.aim - LAST_WORDS

    def allows(self, parent: Hypothesis, child: Hypothesis) -> bool:
        budget = self.budget
        if budget.subject == parent.text.strip() and _GOES_ON.match(child.text, len(parent.text)):
            return False
        if child.words > budget.ceiling or (budget.sentences and child.sentences >= budget.sentences):
            return False
        if (
            budget.counts_down
            and child.words == parent.words
            and ends_sentence(child.text)
            and is_unfinished(child.text)
        ):
            return False
        # When the budget refuses every word, any full stop would win. It must be the model's own choice.
        is_likely = child.score - parent.score >= LEAST_FULL_STOP
        return is_likely or not (parent.words == budget.ceiling or ends_sentence(child.text))

    def observe(self, hypothesis: Hypothesis, next_piece: str | None) -> None:
        """`next_piece` is what the model most wants to add, and None if it wants to stop."""
        text = hypothesis.text
        if not hypothesis.words:
            return
        if next_piece is None and self.may_stop_after(hypothesis):
            hypothesis.end_sentence()
            self._offer(hypothesis, "stop")
        elif next_piece is not None and ends_sentence(text) and not goes_on_with(text, next_piece):
            if not has_open_quote(text):
                hypothesis.end_sentence()
            self._offer(hypothesis, "length")
        elif next_piece is None or next_piece[:1].isspace() or not next_piece.isascii():
            known = self.last_whole_word
            if known is None or hypothesis.words > known.words:
                self.last_whole_word = hypothesis

    def may_stop_after(self, hypothesis: Hypothesis) -> bool:
        return not (self.budget.counts_down and is_unfinished(hypothesis.text))

    def begin_step(self, best_candidate: float, best_kept: float) -> None:
        self.frontier = best_candidate + self.handicap
        self.handicap += best_candidate - best_kept

    def consider_dropped(self, parent: Hypothesis, child: Hypothesis) -> None:
        """A full stop that fell off the beam still gives an ending."""
        is_full_stop = child.words == parent.words and not child.text[-2:-1].isdigit() and ends_sentence(child.text)
        if is_full_stop and self.allows(parent, child):
            child.end_sentence()
            self._offer(child, "length")

    def result(self, fallback: Hypothesis) -> Result:
        return self.best or Result(self.last_whole_word or fallback, "cut")

    def _offer(self, hypothesis: Hypothesis, reason: FinishReason) -> None:
        budget = self.budget
        if budget.sentences:
            shortfall = AIM_PULL * LAST_WORDS * (budget.sentences - hypothesis.sentences)
        elif budget.aim:
            shortfall = (COUNTDOWN_PULL if budget.counts_down else AIM_PULL) * max(0, budget.aim - hypothesis.words)
        else:
            shortfall = CEILING_PULL * (budget.ceiling - hypothesis.words)
        value = hypothesis.score - self.frontier - shortfall - OPEN_QUOTE_COST * has_open_quote(hypothesis.text)
        if not ends_sentence(hypothesis.text):
            # A model that counts down may have learned to write no full stops, but not to add a word after the last.
            value -= 3 * NO_FULL_STOP_COST * (". " in hypothesis.text) if budget.counts_down else NO_FULL_STOP_COST
        if value > self.best_value:
            self.best, self.best_value = Result(hypothesis, reason), value
