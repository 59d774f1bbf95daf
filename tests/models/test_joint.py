"""The countdown and combined attention in a transformer."""

import pytest
import torch

from ray_summ.models.folders import FoundModel, find_model
from ray_summ.models.generator import Move, Source
from ray_summ.models.transformer import Transformer
from ray_summ.text.documents import make_document
from ray_summ.training.recipe_files import load_recipe
from ray_summ.training.transformer_task import TransformerTask, build_model
from tests.steps import SLOTS, make_generator
from tests.tiny_models import sample_rows, save_tiny_model


@pytest.fixture(params=["bart", "pegasus"])
def joint(request, tmp_path):
    recipe = load_recipe("samsum-joint", {"model.base": save_tiny_model(tmp_path / "base", request.param, spread=0.1)})
    maker = TransformerTask(recipe).example_maker("train")
    examples = [e for row in sample_rows() for e in maker(make_document(row["dialogue"]), row["summary"], None)]
    return build_model(recipe).eval(), examples


@torch.no_grad()
def test_a_zero_countdown_and_uniform_weights_change_nothing_even_with_padding(joint):
    model, examples = joint
    uniform = [example for example in examples if set(example["weights"]) == {1}][:5]
    logits = model.logits(model.make_batch(uniform))
    model.countdown, model.takes_weights = None, False
    torch.testing.assert_close(logits, torch.cat([model.logits(model.make_batch([e])) for e in uniform]))


@pytest.mark.parametrize("kind", ["exact", *SLOTS])
@torch.no_grad()
def test_the_step_of_a_reloaded_model_follows_the_training_pass(joint, tmp_path, kind):
    model, examples = joint
    example = next(example for example in examples if example["about_one_speaker"] and example["words"])
    model.countdown.table.normal_(std=0.01)
    expected = model.logits(model.make_batch([example])).log_softmax(-1)
    for change in ({"words": 0}, {"weights": [1.0] * len(example["source"])}):
        assert (model.logits(model.make_batch([example | change])).log_softmax(-1) - expected).abs().max() > 1e-2
    model.save(tmp_path / "saved")
    with find_model(str(tmp_path / "saved")) as found:
        loaded = Transformer(FoundModel(*found))
    generator = make_generator(loaded, kind)
    state = generator.encode(
        Source(example["source"], 1, None, example["speakers"], example["weights"]), example["words"]
    )
    inputs = zip([loaded.config.decoder_start_token_id, *example["target"]], example["words_written"], strict=False)
    stepped = torch.cat([generator.advance([Move(state, [token], [0], [written])]) for token, written in inputs])
    torch.testing.assert_close(stepped.cpu(), expected, atol=1e-4, rtol=0)


def test_examples_count_words_as_users_do_and_some_are_not_told(joint):
    _, examples = joint
    assert 0.1 < sum(not example["words"] for example in examples) / len(examples) < 0.4
    for example in examples:
        assert example["words"] in (0, example["words_written"][-1])
        assert len(example["words_written"]) == len(example["target"])
        assert len(example["weights"]) == len(example["source"])
