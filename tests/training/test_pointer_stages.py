from functools import partial

import pytest
import torch

from ray_summ import UserError
from ray_summ.models.pointer.combined import CombinedModel
from ray_summ.models.pointer.examples import PointerExamples
from ray_summ.training.pointer_task import PointerTask
from ray_summ.training.recipe import TrainSettings
from ray_summ.training.recipe_files import load_recipe
from tests.tiny_pointers import tiny_examples, tiny_generator, tiny_selector
from tests.training.ranks import gradients, gradients_on_two_ranks


def test_each_stage_on_two_workers_gives_one_workers_gradients(write_shards, tmp_path):
    folder = write_shards(tiny_examples(), PointerExamples.schema)
    builds = [partial(tiny_selector, False), partial(tiny_selector, True), tiny_generator, partial(tiny_generator, 1.0)]
    builds.append(partial(CombinedModel, tiny_selector(True), tiny_generator(), 0.0))
    cases = [(build, TrainSettings(precision="float32", clip=1e9), folder, [0, 1, 2]) for build in builds]
    ranks = gradients_on_two_ranks(cases, tmp_path)
    torch.testing.assert_close(ranks, [gradients(cases)] * 2, atol=1e-5, rtol=1e-4)


def test_the_papers_recipe_has_the_papers_rates():
    stages = PointerTask(load_recipe("cnndm-pointer")).stages(None, None)
    assert [stage.settings.learning_rate for stage in stages] == pytest.approx([0.15, 0.15, 0.05], rel=1e-3)


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ("stages.run=combined", "needs a generator"),
        ("stages.run=generator,combined", "needs a selector"),
        ("stages.generator.start={folder}", "holds no trained generator"),
        ("stages.selector.start={folder}", "needs_query=False and the recipe makes it True"),
        ("stages.selector.start={folder} model.query=false", "embedding=6 and the recipe makes it 32"),
        ("model.glove={folder}/missing.txt", "No such file"),
        ("model.hiden=3", "did you mean model.hidden"),
    ],
)
def test_a_stage_that_cannot_start_is_refused(tmp_path, overrides, message):
    tiny_selector(False).save(tmp_path)
    with pytest.raises(UserError, match=message):
        PointerTask(load_recipe("quickstart-pointer", overrides.format(folder=tmp_path).split()))
