import math

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from ray_summ.decoding.ranking import Ranker, top_candidates
from ray_summ.decoding.search import BeamSearch
from ray_summ.models.generator import SearchSettings, Source
from tests.steps import ON_GPU

VOCABULARY = 7
SEARCHES = st.builds(
    SearchSettings,
    start_token=st.just(0),
    end_token=st.just(1),
    beams=st.integers(1, 4),
    min_tokens=st.integers(0, 12),
    max_tokens=st.just(14),
    no_repeat_ngram=st.integers(0, 4),
    opening_token=st.sampled_from([None, 2]),
    unwritable_tokens=st.sampled_from([(), (3,), (0, 4)]),
)


def plain_ranking(search, scores):
    size, candidates = search.settings.no_repeat_ngram, []
    for row, beam in enumerate(search.live):
        written = {beam.tokens[at : at + size] for at in range(len(beam.tokens) - size + 1)} if size else ()
        banned = {*search.banned(beam), *search.settings.unwritable_tokens}
        allowed = [t for t in range(VOCABULARY) if t not in banned and (*beam.tokens, t)[-size:] not in written]
        own = sorted(((beam.score + float(scores[row, token]), row, token) for token in allowed), reverse=True)
        candidates += own[: search.candidates_a_row]
    return sorted(candidates, reverse=True)


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=ON_GPU)])
@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.lists(st.tuples(st.integers(0, 16), SEARCHES), min_size=1, max_size=5))
def test_each_search_gets_its_own_ranking_whoever_joins_or_leaves(device, arrivals):
    ranker, searches, random = Ranker(), [], torch.Generator().manual_seed(0)
    for step in range(32):
        searches += [BeamSearch(Source([], 1, lambda *_: " a"), own, None) for at, own in arrivals if at == step]
        if searches := [search for search in searches if not search.result]:
            parts = [torch.randn(len(search.live), VOCABULARY, generator=random) for search in searches]
            rankings = ranker.rank(torch.cat(parts).to(device), searches)
            for search, scores, ranking in zip(searches, parts, rankings, strict=True):
                assert all(map(math.isfinite, ranking.scores))
                assert list(zip(*ranking[:3], strict=False)) == plain_ranking(search, scores)
                search.advance(ranking)


@pytest.mark.parametrize("vocabulary", [5, 900, 50265])
def test_top_candidates_is_topk(vocabulary):
    scores = torch.randn(6, vocabulary, generator=torch.Generator().manual_seed(0))
    scores[0, -1] = 9
    scores[1, :4] += 9
    expected = scores.topk(min(8, vocabulary))
    values, tokens = top_candidates(scores, 8)
    assert torch.equal(values, expected.values)
    assert torch.equal(tokens, expected.indices)
