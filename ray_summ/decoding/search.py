"""Beam search for one request, a step at a time. With no budget it is the search of `transformers.generate`."""

import math
from collections.abc import Iterable, Iterator
from itertools import chain

from ray_summ.decoding.hypothesis import Candidate, Hypothesis, Ranking, Result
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

    def banned(self, hypothesis: Hypothesis) -> tuple[int, int]:
        """Two tokens that it may not choose now, or -1, besides those that would repeat it or are never written."""
        settings, step = self.settings, len(hypothesis.tokens)
        is_early = step < settings.min_tokens or (self.length and not hypothesis.words)
        opening = settings.opening_token
        return settings.end_token if is_early else -1, opening if opening is not None and step > 1 else -1

    def advance(self, ranking: Ranking) -> None:
        step, parents, length = self.step, self.live, self.length
        if (forced := self._forced_token()) is not None:
            everywhere = [forced] * len(parents)
            ranking = Ranking([parent.score for parent in parents], list(range(len(parents))), everywhere, everywhere)
        elif length:
            for parent, favourite in zip(parents, ranking.favourites, strict=False):
                wants_to_stop = favourite == self.settings.end_token
                length.observe(parent, None if wants_to_stop else self.spell(parent.tokens, favourite))
        live, dropped = self._choose(map(Candidate, ranking.scores, ranking.rows, ranking.tokens), ranking.favourites)
        if length and ranking.scores:
            length.begin_step(ranking.scores[0], live[0].score if live else ranking.scores[0])
            for candidate in dropped if self.is_closing or not live else ():
                if candidate.token != self.settings.end_token:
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
        self, candidates: Iterator[Candidate], favourites: list[int]
    ) -> tuple[list[Hypothesis], Iterable[Candidate]]:
        """Finish what ends here. Returns the next beams, and the candidates that fell off."""
        settings, length, width = self.settings, self.length, self.width
        margin = CLOSING_MARGIN if self.is_closing else settings.prune_margin
        out_of_tokens = length is None and self.step == settings.max_tokens
        live: list[Hypothesis] = []
        floor = -math.inf
        for rank, candidate in enumerate(candidates):
            if len(live) == width or candidate.score < floor:
                return live, chain([candidate], candidates)
            if candidate.token == settings.end_token or out_of_tokens:
                if rank >= settings.beams or not self._may_finish(candidate, favourites[candidate.row]):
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
