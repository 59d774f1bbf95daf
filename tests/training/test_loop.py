from functools import partial

import pytest
import torch
from torch.nn import functional as F

from ray_summ import UserError
from ray_summ.models.loss import summed_cross_entropy
from ray_summ.storage import Location
from ray_summ.text.documents import make_document
from ray_summ.training.checkpoint_store import CheckpointStore
from ray_summ.training.dropout import QuickDropout
from ray_summ.training.loop import Trainer
from ray_summ.training.optimization import learning_rate
from ray_summ.training.recipe import TrainSettings
from ray_summ.training.recipe_files import load_recipe
from ray_summ.training.shards import Shards
from ray_summ.training.transformer_task import TransformerTask, build_model
from tests.steps import ON_GPU
from tests.tiny_models import sample_rows
from tests.training.ranks import gradients, gradients_on_two_ranks


class Interrupted(Exception):
    pass


@pytest.fixture
def make_recipe(tiny_pegasus):
    defaults = {"model.base": tiny_pegasus, "train.batch_size": 4, "train.learning_rate": 3e-3}
    return lambda overrides: load_recipe("quickstart", defaults | {"train.precision": "float32"} | overrides)


@pytest.fixture
def folder(make_recipe, write_shards):
    maker = TransformerTask(make_recipe({})).maker
    examples = [maker(make_document(row["dialogue"]), row["summary"], None)[0] for row in sample_rows()[:13]]
    return write_shards(examples, maker.schema)


def fit(recipe, folder, store, stop_at=None, device="cpu"):
    reports = []

    def report(step):
        reports.append(step)
        if step.step == stop_at:
            raise Interrupted

    trainer = Trainer(build_model(recipe), recipe.train, torch.device(device))
    trainer.fit(Shards(folder), Shards(folder), store, report)
    return reports


def test_two_workers_and_accumulation_give_one_workers_gradients(make_recipe, folder, tmp_path):
    whole = make_recipe({"model.dropout": 0, "train.clip": 1e9})
    in_pieces = whole.train.model_copy(update={"micro_batch_tokens": 200})
    build = partial(build_model, whole)
    batches = [[0, 3, 4, 7, 12], [2]]  # unequal shares, and a rank with nothing
    expected = gradients([(build, whole.train, folder, batch) for batch in batches])
    for rank in gradients_on_two_ranks([(build, in_pieces, folder, batch) for batch in batches], tmp_path):
        torch.testing.assert_close(rank, expected, atol=1e-5, rtol=1e-4)


def test_gradients_are_those_of_the_mean_loss_and_are_clipped(make_recipe, folder):
    recipe = make_recipe({"model.dropout": 0, "train.clip": 0.01})
    model = build_model(recipe).train()
    loss, count = model(model.make_batch(Shards(folder).examples([1, 2])))
    (loss / count).backward()
    expected = torch.cat([parameter.grad.flatten() for parameter in model.parameters() if parameter.requires_grad])
    for clip, scale in ((1e9, 1), (0.01, 0.01 / expected.norm())):
        settings = recipe.train.model_copy(update={"clip": clip})
        [(_, _, found)] = gradients([(partial(build_model, recipe), settings, folder, [1, 2])])
        torch.testing.assert_close(found, expected * scale)


@pytest.mark.parametrize("stop_at", [2, 4, 7])
def test_a_resumed_run_repeats_the_uninterrupted_runs_losses(make_recipe, folder, tmp_path, stop_at):
    recipe = make_recipe({"train.epochs": 3, "train.checkpoint_minutes": 0})
    uninterrupted = fit(recipe, folder, CheckpointStore(Location.of(tmp_path / "whole")))
    store = CheckpointStore(Location.of(tmp_path / "resumed"))
    with pytest.raises(Interrupted):
        fit(recipe, folder, store, stop_at)
    (tmp_path / "resumed" / "latest-11").mkdir()
    (tmp_path / "resumed" / "latest-11" / "checkpoint.pt").write_text("half written")
    assert fit(recipe, folder, store) == uninterrupted[stop_at:]
    assert sorted(path.name for path in (tmp_path / "resumed").iterdir()) == ["best-12", "state.json"]


def test_the_best_model_outlives_worse_ones(make_recipe, folder, tmp_path, monkeypatch):
    losses = iter([3.0, 1.0, 2.0])
    monkeypatch.setattr(Trainer, "validate", lambda *_: next(losses))
    fit(make_recipe({"train.epochs": 3}), folder, CheckpointStore(Location.of(tmp_path / "run")))
    assert sorted(path.name for path in (tmp_path / "run").iterdir()) == ["best-8", "state.json"]


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=ON_GPU)])
def test_training_in_bfloat16_lowers_the_loss(make_recipe, folder, tmp_path, device):
    recipe = make_recipe({"train.epochs": 5, "train.precision": "bfloat16"})
    reports = fit(recipe, folder, CheckpointStore(Location.of(tmp_path / "run")), device=device)
    losses = [report.validation_loss for report in reports if report.validation_loss]
    assert losses[-1] < losses[0] - 0.2


def test_a_loss_that_is_not_finite_stops_the_run(make_recipe, folder, tmp_path):
    with pytest.raises(UserError, match="not finite"):
        fit(make_recipe({"train.learning_rate": 1e30}), folder, CheckpointStore(Location.of(tmp_path / "run")))


def test_the_rate_warms_up_and_then_falls():
    settings = TrainSettings(learning_rate=1, warmup=0.25)
    assert [learning_rate(settings, step, 8) * 6 for step in range(8)] == pytest.approx([3, 6, 6, 5, 4, 3, 2, 1])


def test_quick_dropout_drops_its_share_keeps_the_mean_and_follows_the_seed():
    ones = torch.ones(301, 333)
    with QuickDropout():
        torch.manual_seed(0)
        first, second = F.dropout(ones, 0.3), F.dropout(ones, 0.3)
        torch.manual_seed(0)
        assert torch.equal(F.dropout(ones, p=0.3), first)
        assert torch.equal(F.dropout(ones, 0.3, training=False), ones)
    assert not torch.equal(first, second)
    assert float((first == 0).float().mean()) == pytest.approx(0.3, abs=0.01)
    assert float(first.mean()) == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize("smoothing", [0.0, 0.1])
def test_the_loss_and_its_gradient_are_torchs(smoothing):
    logits, labels = torch.randn(11, 50, requires_grad=True), torch.randint(50, (11,))
    losses = (
        summed_cross_entropy(logits, labels, smoothing),
        F.cross_entropy(logits, labels, reduction="sum", label_smoothing=smoothing),
    )
    torch.testing.assert_close(*((loss, *torch.autograd.grad(3 * loss, logits)) for loss in losses))


@pytest.mark.parametrize(
    "masking", [{"is_causal": True}, {"attn_mask": torch.arange(5) < 3}, {"attn_mask": torch.arange(5.0)}]
)
def test_quick_attention_is_torchs(masking):
    inputs = torch.randn(3, 2, 2, 5, 4)
    with QuickDropout():
        quick = F.scaled_dot_product_attention(*inputs, dropout_p=1e-9, **masking)
    masking = {key: value.expand(5, 5) if key == "attn_mask" else value for key, value in masking.items()}
    torch.testing.assert_close(quick, F.scaled_dot_product_attention(*inputs, **masking))


def test_training_leaves_pegasus_its_sinusoids(make_recipe, folder, tmp_path):
    store, recipe = CheckpointStore(Location.of(tmp_path / "run")), make_recipe({})
    fit(recipe, folder, store)
    trained = build_model(make_recipe({"model.base": str(store.best(store.state()))}))
    assert torch.equal(trained.position_table, build_model(recipe).position_table)
    assert not torch.equal(trained.speakers.table, build_model(recipe).speakers.table)
