import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from ray_summ.decoding.ancestry import Ancestry, visible
from ray_summ.decoding.products import float32_product
from ray_summ.models.folders import FoundModel
from ray_summ.models.generator import Move
from ray_summ.models.transformer import Transformer
from ray_summ.text.documents import make_document
from tests.steps import SLOTS, make_generator
from tests.tiny_models import save_tiny_model


def test_a_row_does_not_depend_on_its_neighbours():
    torch.manual_seed(0)
    weight, bias, rows = torch.randn(96, 256), torch.randn(96), torch.randn(40, 256)
    product = float32_product()(weight, bias, None)
    together = product(rows)
    for count in (1, 2, 5):
        assert torch.equal(product(rows[:count]), together[:count])
    torch.testing.assert_close(together, rows @ weight.T + bias, atol=1e-4, rtol=0)


@pytest.mark.parametrize("architecture", ["bart", "pegasus"])
@pytest.mark.parametrize("kind", ["exact", "balanced", *SLOTS])
@torch.no_grad()
def test_the_step_follows_the_training_pass_with_speakers(tmp_path, dialogues, architecture, kind):
    model = Transformer(FoundModel(save_tiny_model(tmp_path, architecture, spread=0.1, encoder_heads=1), None))
    model.add_speakers("latter-half", max_speakers=2, initial_scale=3.0)
    generator = make_generator(model, kind, dtype=torch.bfloat16)
    source = generator.read(make_document(dialogues[1]))
    target = generator.subwords.target("Musa will bring a watermelon.", 30)
    example = {"source": source.tokens, "speakers": source.speakers, "target": target}
    expected = model.logits(model.make_batch([example])).log_softmax(-1)
    state = generator.encode(source, None)
    inputs = [model.config.decoder_start_token_id, *target[:-1]]
    stepped = torch.cat([generator.advance([Move(state, [token], [0], [0])]) for token in inputs]).cpu()
    assert (stepped - expected).abs().max() < (1e-4 if kind == "exact" else 0.1)


@settings(derandomize=True, deadline=None)
@given(st.lists(st.lists(st.integers(0, 99), min_size=1, max_size=8), max_size=60))
def test_each_beam_sees_its_ancestors_and_nothing_else(steps):
    ancestry, stored, histories = Ancestry(), {}, [[]]
    for step, choices in enumerate(steps):
        parents = [choice % len(histories) for choice in choices]
        histories = [[*histories[parent], (step, row)] for row, parent in enumerate(parents)]
        stored |= {place: (step, row) for row, place in enumerate(ancestry.extend(parents))}
        for history, seen in zip(histories, visible(ancestry.rows, ancestry.used), strict=True):
            assert sorted(stored[place] for place in np.flatnonzero(seen)) == history
