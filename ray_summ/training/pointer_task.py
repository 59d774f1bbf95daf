"""From a recipe to the three stages of Saito et al.: the selector, the generator, then the two combined."""

import math
from collections import deque
from functools import partial
from typing import Any, TypeVar, get_args

import numpy as np
import torch

from ray_summ.errors import UserError
from ray_summ.models.folders import MANIFEST, find_model, portable_name, read_part
from ray_summ.models.pointer.base import RecurrentModel
from ray_summ.models.pointer.combined import CombinedModel
from ray_summ.models.pointer.examples import PointerExamples
from ray_summ.models.pointer.generator import GeneratorShape, PointerGenerator
from ray_summ.models.pointer.selector import RecurrentSelector, SelectorShape
from ray_summ.models.pointer.vocabulary import Vocabulary, glove_vectors
from ray_summ.models.trainable import Trainable
from ray_summ.storage import Location, read_parquet
from ray_summ.training.recipe import PointerRecipe, StageName
from ray_summ.training.selector_study import study_selector
from ray_summ.training.shards import WORD_COUNTS, Shards
from ray_summ.training.task import Stage, Task

Model = TypeVar("Model", bound=RecurrentModel)


class PointerTask(Task):
    prepared_splits = ("train", "val", "test")
    counts_down = True
    vocabulary_columns = ("source", "query", "target")

    def __init__(self, recipe: PointerRecipe) -> None:
        self.recipe, model = recipe, recipe.model
        self.names = [name for name in get_args(StageName) if name in recipe.stages.run]
        self.writes = self.names != ["selector"]
        self.ends_with_selector = not self.writes or ("combined" in self.names and model.combined_attention)
        self.follows_queries = model.query and self.ends_with_selector
        self.glove = model.glove and str(Location.of(model.glove))
        # A start for the third stage is a whole model, and so a start for both of its parts.
        starts = {
            name: getattr(recipe.stages, name).start or recipe.stages.combined.start for name in get_args(StageName)
        }
        self.starts = {name: start and portable_name(start) for name, start in starts.items()}
        self.starting_points = (self.glove, *self.starts.values())
        self._check()

    def example_maker(self, split: str) -> PointerExamples:
        data, model = self.recipe.data, self.recipe.model
        shortened = model.shortened_share if split == "train" else 0.0
        return PointerExamples(data.max_source_tokens, data.max_target_tokens, model.query, data.drop_long, shortened)

    def examples_identity(self, split: str) -> str:
        return repr(self.example_maker(split))

    def stages(self, train: Location, trained: Location) -> list[Stage]:
        stages, shared = [], self.recipe.train
        for name in self.names:
            own = getattr(self.recipe.stages, name)
            changes = {
                "epochs": math.ceil(round(shared.epochs * own.epochs_factor, 6)),
                "learning_rate": shared.learning_rate * own.rate_factor,
                "seed": shared.seed + get_args(StageName).index(name),  # or the third would repeat the second's batches
            }
            stages.append(Stage(name, partial(self.build, name, train, trained), shared.model_copy(update=changes)))
        return stages

    def build(self, stage: StageName, train: Location, trained: Location) -> Trainable:
        torch.manual_seed(self.recipe.train.seed)
        if stage == "selector":
            return self._load(RecurrentSelector) if self.starts[stage] else self._new_selector(train)
        if stage == "generator":
            return self._load(PointerGenerator) if self.starts[stage] else self._new_generator(train)
        generator = self._load(PointerGenerator, trained)
        if not self.recipe.model.combined_attention:
            return generator
        return CombinedModel(self._load(RecurrentSelector, trained), generator, self.recipe.model.uniform_share)

    def study(self, model: Location, shards: dict[str, Location]) -> dict[str, Any]:
        folder = model if self.ends_with_selector else model.parent / "stages" / "selector"
        if not (folder / MANIFEST).exists():
            return {}
        with folder.reading_folder() as path:
            selector = RecurrentSelector.load(str(path))
        return {"selector": study_selector(selector, Shards(shards["test"]), self.recipe.report.lengths)}

    def _check(self) -> None:
        model = self.recipe.model
        parts: list[type[RecurrentModel]] = [PointerGenerator] if self.writes else []
        parts += [RecurrentSelector] if "selector" in self.names or self.ends_with_selector else []
        for part in parts:
            if self.starts[part.kind]:
                self._load(part)
            elif part.kind not in self.names:
                raise UserError(f"The combined stage needs a {part.kind}: train one, or give stages.{part.kind}.start.")
        if self.glove:
            deque(glove_vectors(self.glove, model.embedding), maxlen=0)

    def _load(self, part: type[Model], trained: Location | None = None) -> Model:
        name = str(trained / part.kind) if trained and part.kind in self.names else self.starts[part.kind]
        assert name
        with find_model(name) as found:
            saved, wanted = read_part(found.path, part.kind)[1]["shape"], self._shape(part)
            changes = {
                key: wanted.pop(key) for key in ("dropout", "window", "search", "sentence_weights") if key in wanted
            }
            for key, value in wanted.items():
                if saved[key] != value:
                    raise UserError(
                        f"The {part.kind} in {name} has {key}={saved[key]} and the recipe makes it {value}: "
                        "give the model settings that it was trained with."
                    )
            return part.load(found.path, **changes)

    def _new_selector(self, train: Location) -> RecurrentSelector:
        shape = SelectorShape(**self._shape(RecurrentSelector))
        return self._with_glove(RecurrentSelector(shape, self._vocabulary(train)))

    def _new_generator(self, train: Location) -> PointerGenerator:
        shards = Shards(train)
        words, shortened = (np.concatenate(shards.column(name)) for name in ("words", "shortened"))
        shape = GeneratorShape(**self._shape(PointerGenerator), usual_words=int(np.median(words[~shortened])))
        return self._with_glove(PointerGenerator(shape, self._vocabulary(train)))

    def _shape(self, part: type[RecurrentModel]) -> dict[str, Any]:
        model = self.recipe.model
        shared = model.model_dump(include={"embedding", "hidden", "length_embedding", "length_encoding", "dropout"})
        shared["window"] = self.recipe.data.max_source_tokens
        if part is RecurrentSelector:
            return {"needs_query": model.query, **shared} | {
                "hidden": model.selector_hidden or model.hidden,
                "length_embedding": model.length_embedding if model.selector_length else 0,
                "word_features": model.word_features,
                "sentence_weights": model.sentence_weights,
            }
        return shared | {
            "decoder_hidden": model.decoder_hidden or 2 * model.hidden,
            "attention": model.attention or model.hidden,
            "coverage": model.coverage,
            "search": self.recipe.decode.model_dump(exclude={"preset"}),
        }

    def _vocabulary(self, train: Location) -> Vocabulary:
        counts = read_parquet(train / WORD_COUNTS).slice(0, self.recipe.model.vocabulary).to_pydict()
        least = self.recipe.model.min_count
        return Vocabulary([word for word, count in zip(counts["word"], counts["count"], strict=True) if count >= least])

    def _with_glove(self, model: Model) -> Model:
        if self.glove:
            model.words.freeze(model.vocabulary, glove_vectors(self.glove, model.shape.embedding))
        return model
