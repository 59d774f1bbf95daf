import pytest

from ray_summ import UserError
from ray_summ.models.placements import PLACEMENTS
from ray_summ.training.sweep_plan import plan_sweep


def variants(*overrides):
    return [(*trial.variant.values(), trial.recipe.train.seed) for trial in plan_sweep("quickstart", overrides).trials]


def test_by_default_it_sweeps_the_nine_placements():
    assert variants() == [(placement, 0) for placement in PLACEMENTS]
    assert len(PLACEMENTS) == 9


def test_a_grid_crosses_its_keys_and_seeds_and_drops_repeats():
    found = variants("sweep.grid.model.placement=none, 0-3+8-11", "sweep.grid.train.clip=1,1.0", "sweep.seeds=4,5")
    assert found == [("none", 1, 4), ("none", 1, 5), ("0-3+8-11", 1, 4), ("0-3+8-11", 1, 5)]


def test_more_samples_of_a_range_begin_with_the_same_ones():
    ranges = "sweep.range.train.learning_rate=1e-6,1e-2,log", "sweep.range.train.epochs=1,3"
    few, many = variants(*ranges, "sweep.samples=3"), variants(*ranges, "sweep.samples=60")
    assert few == many[:3]
    assert {epochs for _, epochs, _ in many} == {1, 2, 3}
    assert 20 < sum(1e-6 <= rate < 1e-4 for rate, _, _ in many) < 40


def test_rouge_chooses_where_losses_cannot():
    assert plan_sweep("quickstart", ["sweep.grid.train.clip=1,2"]).choose_by == "loss"
    assert plan_sweep("quickstart", ["sweep.grid.decode.beams=1,4"]).choose_by == "rouge"


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ("sweep.grid.train.epoch=1,2", "did you mean train.epochs"),
        ("sweep.seed=1,2", "did you mean sweep.seeds"),
        ("sweep.grid.model.placement=fifth-quarter", "ranges of dimensions"),
        ("sweep.range.train.clip=2,1", "not a range"),
        ("sweep.range.train.clip=0,1,log", "not a range"),
        ("sweep.grid.data.test=a.json,b.json", "cannot vary"),
        ("data.val=", "give both"),
        ("sweep.range.train.clip=1,2 sweep.samples=99999999999", "at most"),
        ("sweep.grid.decode.beams=1,2 sweep.early_stopping=true", "cannot rank"),
    ],
)
def test_a_mistake_is_named(overrides, message):
    with pytest.raises(UserError, match=message):
        plan_sweep("quickstart", overrides.split())
