"""The task of a recipe. Each is imported on demand, since the libraries behind it take seconds."""

from ray_summ.training.recipe import PointerRecipe, Recipe, TransformerRecipe
from ray_summ.training.task import Task


def make_task(recipe: Recipe) -> Task:
    if isinstance(recipe, PointerRecipe):
        from ray_summ.training.pointer_task import PointerTask

        return PointerTask(recipe)
    from ray_summ.training.transformer_task import TransformerTask

    assert isinstance(recipe, TransformerRecipe)
    return TransformerTask(recipe)
