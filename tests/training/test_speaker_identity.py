import random

import pytest
import torch

from ray_summ import Summarizer
from ray_summ.models.examples import TransformerExamples
from ray_summ.models.untrained import UntrainedPegasus
from ray_summ.storage import Location
from ray_summ.text.documents import make_document
from ray_summ.training.checkpoint_store import CheckpointStore
from ray_summ.training.loop import Trainer
from ray_summ.training.recipe_files import load_recipe
from ray_summ.training.shards import Shards
from ray_summ.training.transformer_task import build_model

FRUITS = ["apple", "pear", "plum", "fig", "lime", "kiwi"]


def dialogue(draw):
    """The vocabulary lacks the names, so their tokens are the same. Whoever spoke first gives the answer."""
    fruits, speakers = draw.sample(FRUITS, 3), draw.sample("ÅØÞ", 3)
    turns = draw.sample(list(zip(speakers, fruits, strict=True)), 3)
    return [(speaker, "hello") for speaker in speakers] + turns, fruits[0]


@pytest.mark.parametrize(("placement", "least", "most"), [("fourth-quarter", 0.95, 1), ("none", 0.1, 0.5)])
def test_only_speaker_embeddings_can_tell_who_said_it(tmp_path, write_shards, placement, least, most):
    settings = {"model.placement": placement, "model.dropout": 0, "train.epochs": 1, "train.batch_size": 16}
    recipe, draw = (
        load_recipe("quickstart-sweep", settings | {"decode.beams": 1, "decode.min_tokens": 0}),
        random.Random(0),
    )
    model = build_model(recipe, UntrainedPegasus.for_texts([*FRUITS, "hello"], vocabulary=10, width=32, layers=1))
    maker = TransformerExamples(model.subwords(), 8, drop_long=False)
    examples = [maker(make_document(turns), fruit, None)[0] for turns, fruit in (dialogue(draw) for _ in range(4000))]
    shards = Shards(write_shards(examples, maker.schema, rows_each=4000))
    store = CheckpointStore(Location.of(tmp_path / "run"))
    state = Trainer(model, recipe.train, torch.device("cpu")).fit(shards, None, store, lambda report: None)
    test = [dialogue(draw) for _ in range(100)]
    summaries = Summarizer.load(str(store.best(state)), preset="exact").summarize_many(turns for turns, _ in test)
    assert (
        least <= sum(summary.text == fruit for summary, (_, fruit) in zip(summaries, test, strict=True)) / 100 <= most
    )
