"""Beam search for one request, a step at a time. With no budget it is the search of `transformers.generate`."""

import math
from collections.abc import Iterator, Sequence

from ray_summ.decoding.hypothesis import Candidate, Hypothesis, Result
from ray_summ.decoding.length import Budget, LengthControl
from ray_summ.models.generator import SearchSettings, Source
from ray_summ.text.sentences import ends_sentence

CLOSING_BEAMS = 2  # times the usual number, in the last words before an aim
CLOSING_MARGIN = 12.0  # nats; a beam further behind is nonsense, even if it is the only one that ends in time


class BeamSearch:
    def __init__(self, source: Source, settings: SearchSettings, budget: Budget | None) -> None:
        self.spell, self.settings = source.spell, settings
        self.length = LengthControl(budget) if budget else None
        self.live = [Hypothesis((settings.start_token,))]
        self.finished: list[tuple[float, Hypothesis]] = []
        self.result: Result | None = None

    @property
    def step(self) -> int:
        """The number of the token that is being chosen, from 1."""
        return len(self.live[0].tokens)

    @property
    def is_closing(self) -> bool:
        return self.length is not None and self.length.is_closing(self.live[0])

    @property
    def width(self) -> int:
        return max(self.settings.beams, 2) * CLOSING_BEAMS if self.is_closing else self.settings.beams

    @property
    def candidates_a_row(self) -> int:
        return 2 * self.width

    def banned(self) -> Iterator[tuple[int, int]]:
        """The (row, token) pairs that this step may not choose."""
        settings, size = self.settings, self.settings.no_repeat_ngram
        for row, hypothesis in enumerate(self.live):
            if self.step < settings.min_tokens or (self.length and not hypothesis.words):
                yield row, settings.end_token
            if settings.opening_token is not None and self.step > 1:
                yield row, settings.opening_token
            tokens = hypothesis.tokens
            if 0 < size <= len(tokens):
                ending = tokens[len(tokens) - size + 1 :]
                last = tokens[-1]
                for at in range(size - 1, len(tokens)):
                    if size == 1 or (tokens[at - 1] == last and tokens[at - size + 1 : at] == ending):
                        yield row, tokens[at]

    def advance(self, log_probabilities: Sequence[list[float]], tokens: Sequence[list[int]]) -> None:
        """Take each live row's best tokens, best first."""
        step, parents, length = self.step, self.live, self.length
        if (forced := self._forced_token()) is not None:
            log_probabilities, tokens = [[0.0]] * len(parents), [[forced]] * len(parents)
        elif length:
            for parent, best in zip(parents, tokens, strict=True):
                wants_to_stop = best[0] == self.settings.end_token
                length.observe(parent, None if wants_to_stop else self.spell(parent.tokens, best[0]))
        count = self.candidates_a_row
        candidates = [
            Candidate(parent.score + value, row, token)
            for row, parent in enumerate(parents)
            for value, token in zip(log_probabilities[row][:count], tokens[row], strict=False)
            if value > -math.inf
        ]
        candidates.sort(reverse=True)
        live, dropped = self._choose(candidates, tokens)
        if length and candidates:
            length.begin_step(candidates[0].score, live[0].score if live else candidates[0].score)
            for candidate in dropped if self.is_closing or not live else ():
                length.consider_dropped(parents[candidate.row], self._extend(candidate))
        if not live or step == self.settings.max_tokens or self._cannot_improve(live[0], step):
            self.result = self._conclude()
        else:
            self.live = live

    def _forced_token(self) -> int | None:
        if self.settings.forces_end_token and self.step == self.settings.max_tokens:
            return self.settings.end_token
        forced = self.settings.forced_tokens
        return forced[self.step - 1] if self.step <= len(forced) else None

    def _choose(
        self, candidates: list[Candidate], tokens: Sequence[list[int]]
    ) -> tuple[list[Hypothesis], list[Candidate]]:
        """Finish what ends here. Returns the next beams, and the candidates that fell off."""
        settings, length, width = self.settings, self.length, self.width
        margin = CLOSING_MARGIN if self.is_closing else settings.prune_margin
        out_of_tokens = length is None and self.step == settings.max_tokens
        live: list[Hypothesis] = []
        floor = -math.inf
        for rank, candidate in enumerate(candidates):
            if len(live) == width or candidate.score < floor:
                return live, [dropped for dropped in candidates[rank:] if dropped.token != settings.end_token]
            if candidate.token == settings.end_token or out_of_tokens:
                if rank >= settings.beams or not self._may_finish(candidate, tokens[candidate.row][0]):
                    continue
                self._finish(self._extend(candidate))
            else:
                child = self._extend(candidate)
                if length and not length.allows(self.live[candidate.row], child):
                    continue
                live.append(child)
            floor = max(floor, candidate.score - margin)
        return live, []

    def _may_finish(self, candidate: Candidate, favourite: int) -> bool:
        if self.length is None:
            return True
        parent = self.live[candidate.row]
        is_whole = candidate.token == favourite or ends_sentence(parent.text)
        return is_whole and self.length.lets_model_stop and self.length.may_stop_after(parent)

    def _extend(self, candidate: Candidate) -> Hypothesis:
        parent = self.live[candidate.row]
        return parent.extend(candidate, self.spell(parent.tokens, candidate.token))

    def _finish(self, hypothesis: Hypothesis) -> None:
        self.finished.append((hypothesis.score / self.step**self.settings.length_penalty, hypothesis))
        self.finished.sort(key=lambda entry: -entry[0])
        del self.finished[self.settings.beams :]

    def _cannot_improve(self, best_live: Hypothesis, step: int) -> bool:
        settings = self.settings
        if self.length and not self.length.lets_model_stop:
            return self.length.is_settled
        if len(self.finished) < settings.beams:
            return False
        if settings.early_stopping is True:
            return True
        longest = settings.max_tokens if settings.early_stopping == "never" and settings.length_penalty > 0 else step
        return best_live.score / longest**settings.length_penalty <= self.finished[-1][0]

    def _conclude(self) -> Result:
        if not self.finished:
            return self.length.result(self.live[0]) if self.length else Result(self.live[0], "cut")
        best = self.finished[0][1]
        if self.length or len(best.tokens) <= self.settings.max_tokens:
            return Result(best, "stop")
        return Result(best, "length" if ends_sentence(best.text) else "cut")
