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
        self.history = torch.empty(0, 0, dtype=torch.long)  # (rows, steps), aligned at the right
        self.first_rows: dict[BeamSearch, int] = {}
        self.unwritable: dict[tuple[int, ...], Tensor] = {}

    def rank(self, scores: Tensor, searches: Sequence[BeamSearch]) -> list[Ranking]:
        """`scores` (the live rows of all searches, vocabulary) are overwritten."""
        beams, counts = max(len(s.live) for s in searches), [search.candidates_a_row for search in searches]
        facts: list[tuple[float, ...]] = []
        first_rows = {}
        for at, search in enumerate(searches):
            before, first_rows[search] = self.first_rows.get(search, len(self.history)), len(facts)
            shared = counts[at], search.settings.no_repeat_ngram
            facts += [
                (beam.score, before + beam.parent_row, beam.tokens[-1], at * beams + row, *shared, *search.banned(beam))
                for row, beam in enumerate(search.live)
            ]
        table = torch.from_numpy(np.array(facts)).to(scores.device, non_blocking=True)
        so_far, (parents, last, places, own_counts, sizes), banned = table[:, :1], table[:, 1:6].long().T, table[:, 6:]
        steps = max(search.step for search in searches)
        known = F.pad(self.history.to(scores.device), (0, 0, 0, 1), value=NO_TOKEN) if self.first_rows else None
        self.history = last[:, None] if known is None else torch.column_stack([known[parents], last])[:, -steps:]
        self.first_rows = first_rows

        self._ban(scores, searches, banned.long(), sizes)
        values, tokens = top_candidates(scores, max(counts))
        count = values.shape[1]
        is_extra = torch.arange(count, device=scores.device) >= own_counts[:, None]
        grid = so_far.new_full((len(searches) * beams, count, 2), NEVER)
        grid[places] = torch.stack([(so_far + values).masked_fill_(is_extra, NEVER), tokens.double()], dim=-1)
        totals, grid_tokens = grid.view(len(searches), -1, 2).unbind(-1)
        totals, order = totals.sort(descending=True, stable=True)
        ranked = torch.stack([totals, order // count, grid_tokens.gather(1, order), grid_tokens]).cpu().numpy()

        lengths, whole = (ranked[0] > NEVER).sum(1).tolist(), ranked[1:].clip(min=0).astype(int)
        lists = ranked[0].tolist(), whole[0].tolist(), whole[1].tolist(), whole[2, :, ::count].tolist()
        return [Ranking(best[:n], *rest) for n, best, *rest in zip(lengths, *lists, strict=True)]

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
