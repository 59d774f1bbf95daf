import pytest

from ray_summ import UserError
from ray_summ.text.documents import make_document
from ray_summ.training.recipe_files import load_recipe, recipe_names, recipe_text
from ray_summ.training.splits import open_splits
from ray_summ.training.tasks import make_task


@pytest.mark.parametrize("name", recipe_names())
def test_each_shipped_recipe_is_valid_and_survives_being_written(name, tmp_path):
    recipe = load_recipe(name)
    (tmp_path / "copy.yaml").write_text(recipe_text(recipe))
    assert load_recipe(str(tmp_path / "copy.yaml")) == recipe


def test_overrides_take_their_keys_types():
    overrides = ["train.learning_rate=3e-4", "model.placement=none", "data.val=", "data.train=a=${b}.csv"]
    recipe = load_recipe("quickstart", overrides)
    assert (recipe.train.learning_rate, recipe.model.placement) == (3e-4, "none")
    assert (recipe.data.val, recipe.data.train) == (None, "a=${b}.csv")


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("train.learnin_rate=1", "no key 'train.learnin_rate': did you mean train.learning_rate?"),
        ("trian.epochs=1", "no key 'trian.epochs': did you mean train.epochs?"),
        ("epochs=1", "did you mean train.epochs?"),
        ("train.epochs=0", "train.epochs is '0': it should be greater than 0."),
        ("model.placement=last", "fourth-quarter"),
        ("decode.preset=quick", "no preset"),
        ("data.train=", "needs data.train"),
        ("epochs", "key=value"),
    ],
)
def test_a_bad_override_names_its_mend(override, message):
    with pytest.raises(UserError) as raised:
        load_recipe("quickstart", [override])
    assert message in str(raised.value)


@pytest.mark.parametrize(("text", "message"), [("data: [", "not valid YAML"), ("- 1", "not a recipe")])
def test_a_bad_file_is_one_line(tmp_path, text, message):
    (tmp_path / "bad.yaml").write_text(text)
    with pytest.raises(UserError, match=message) as raised:
        load_recipe(str(tmp_path / "bad.yaml"))
    assert "\n" not in str(raised.value)


def test_long_sources_that_training_drops_are_not_scored(tiny_bart):
    recipe = load_recipe("quickstart", {"model.base": tiny_bart, "data.drop_long": True, "data.max_source_tokens": 100})
    test, maker = open_splits(recipe.data)["test"], make_task(recipe).example_maker("test")
    kept = list(test.as_trained(recipe.data, maker).records())
    assert 0 < len(kept) < 24
    assert kept == [r for r in test.records() if maker.subwords.read(make_document(r)).read_fraction == 1]
