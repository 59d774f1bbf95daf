"""The search's work on the whole vocabulary, where the scores are: bans, and each request's best continuations."""

from collections.abc import Sequence
from itertools import groupby

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from ray_summ.decoding.hypothesis import Ranking
from ray_summ.decoding.search import BeamSearch

BLOCK = 128
NO_TOKEN, NEVER = -1, float("-inf")


class Ranker:
    """It must see every step of a search, since it keeps each row's tokens."""

    def __init__(self) -> None:
        self.history = torch.empty(0, 1, dtype=torch.long)  # (rows, steps), aligned at the right
        self.first_rows: dict[BeamSearch, int] = {}
        self.unwritable: dict[tuple[int, ...], Tensor] = {}

    def rank(self, scores: Tensor, searches: Sequence[BeamSearch]) -> list[Ranking]:
        """`scores` (the live rows of all searches, vocabulary) are overwritten."""
        beams = max(len(search.live) for search in searches)
        table = torch.from_numpy(self._describe(searches, beams)).to(scores.device, non_blocking=True)
        so_far, (parents, last, places, counts, sizes), banned = table[:, :1], table[:, 1:6].long().T, table[:, 6:]
        before = F.pad(self.history.to(scores.device), (0, 0, 0, 1), value=NO_TOKEN)  # a last row for new searches
        self.history = torch.column_stack([before[parents], last])[:, -max(search.step for search in searches) :]
        self._ban(scores, searches, banned.long(), sizes)

        values, tokens = top_candidates(scores, max(search.candidates_a_row for search in searches))
        is_extra = torch.arange(values.shape[1], device=scores.device) >= counts[:, None]
        grid = so_far.new_full((len(searches) * beams, values.shape[1], 2), NEVER)
        grid[places] = torch.stack([(so_far + values).masked_fill_(is_extra, NEVER), tokens.double()], dim=-1)
        return _rankings(*grid.unflatten(0, (-1, beams)).unbind(-1))

    def _describe(self, searches: Sequence[BeamSearch], beams: int) -> np.ndarray:
        """All that the device must know of each row, for a single transfer."""
        facts: list[tuple[float, ...]] = []
        earlier, self.first_rows = self.first_rows, {}
        for at, search in enumerate(searches):
            before, self.first_rows[search] = earlier.get(search, len(self.history)), len(facts)
            shared = search.candidates_a_row, search.settings.no_repeat_ngram
            facts += [
                (beam.score, before + beam.parent_row, beam.tokens[-1], at * beams + row, *shared, *search.banned(beam))
                for row, beam in enumerate(search.live)
            ]
        return np.array(facts)

    def _ban(self, scores: Tensor, searches: Sequence[BeamSearch], banned: Tensor, sizes: Tensor) -> None:
        for size in {search.settings.no_repeat_ngram for search in searches}:
            if 0 < size <= self.history.shape[1]:
                ngrams = self.history.unfold(1, size, 1)
                repeats = (ngrams[..., :-1] == ngrams[:, -1:, 1:]).all(-1) & (sizes == size)[:, None]
                banned = torch.cat([banned, ngrams[..., -1].masked_fill(~repeats, NO_TOKEN)], dim=1)
        scores.scatter_add_(1, banned.clamp(min=0), scores.new_zeros(banned.shape).masked_fill_(banned >= 0, NEVER))
        start = 0
        for unwritable, group in groupby(searches, key=lambda search: search.settings.unwritable_tokens):
            end = start + sum(len(search.live) for search in group)
            if unwritable not in self.unwritable:
                self.unwritable[unwritable] = torch.tensor(unwritable, dtype=torch.long, device=scores.device)
            scores[start:end].index_fill_(1, self.unwritable[unwritable], NEVER)
            start = end


def _rankings(scores: Tensor, tokens: Tensor) -> list[Ranking]:
    """Both are (searches, beams, candidates), with each beam's best first."""
    count, tokens = scores.shape[2], tokens.flatten(1)
    scores, order = scores.flatten(1).sort(descending=True, stable=True)
    ranked = torch.stack([scores, order // count, tokens.gather(1, order), tokens]).cpu().numpy()
    lengths, whole = (ranked[0] > NEVER).sum(1).tolist(), ranked[1:].clip(min=0).astype(int)
    lists = ranked[0].tolist(), whole[0].tolist(), whole[1].tolist(), whole[2, :, ::count].tolist()
    return [Ranking(best[:length], *rest) for length, best, *rest in zip(lengths, *lists, strict=True)]


def top_candidates(scores: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """`scores.topk(count)`, looking only in the blocks with the highest maxima, which is several times faster."""
    rows, vocabulary = scores.shape
    blocks = vocabulary // BLOCK
    if blocks <= 2 * count:
        values, tokens = scores.topk(min(count, vocabulary))
        return values, tokens
    best_blocks = scores[:, : blocks * BLOCK].view(rows, blocks, BLOCK).amax(-1).topk(count).indices
    inside = (best_blocks[:, :, None] * BLOCK + torch.arange(BLOCK, device=scores.device)).flatten(1)
    remainder = torch.arange(blocks * BLOCK, vocabulary, device=scores.device).expand(rows, -1)
    tokens = torch.cat([inside, remainder], dim=1)
    values, order = scores.gather(1, tokens).topk(count)
    return values, tokens.gather(1, order)
