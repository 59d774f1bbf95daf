"""From a recipe to SE-PEGASUS's examples and to the model that starts training."""

import hashlib
from functools import partial

import torch
from transformers import GenerationConfig

from ray_summ.errors import UserError
from ray_summ.models.checkpoints import load_config, load_tokenizer
from ray_summ.models.examples import TransformerExamples
from ray_summ.models.folders import find_model, portable_name
from ray_summ.models.generator import SearchSettings
from ray_summ.models.subwords import Subwords
from ray_summ.models.transformer import Transformer
from ray_summ.storage import Location
from ray_summ.training.recipe import TransformerRecipe
from ray_summ.training.task import Stage, Task


class TransformerTask(Task):
    def __init__(self, recipe: TransformerRecipe) -> None:
        data, model = recipe.data, recipe.model
        with find_model(model.base) as found:
            tokenizer, window = load_tokenizer(found)
            target_tokens = min(data.max_target_tokens, load_config(found).max_position_embeddings)
            if found.manifest and model.placement not in ("auto", found.manifest["placement"]):
                raise UserError(f"{model.base} has the placement {found.manifest['placement']}: keep it.")
        subwords = Subwords(tokenizer, min(window, data.max_source_tokens), marks_turns=True)
        self.maker = TransformerExamples(subwords, target_tokens, data.drop_long)
        self.recipe = recipe.model_copy(update={"model": model.model_copy(update={"base": portable_name(model.base)})})

    def example_maker(self, split: str) -> TransformerExamples:
        return self.maker

    def examples_identity(self, split: str) -> str:
        vocabulary = hashlib.sha256(self.maker.subwords.backend.to_str().encode()).hexdigest()
        return f"{vocabulary} {self.maker.subwords.window} {self.maker.max_target_tokens} {self.maker.drop_long}"

    def stages(self, train: Location, trained: Location) -> list[Stage]:
        return [Stage("transformer", partial(build_model, self.recipe), self.recipe.train)]


def build_model(recipe: TransformerRecipe) -> Transformer:
    settings, decode = recipe.model, recipe.decode
    torch.manual_seed(recipe.train.seed)
    with find_model(settings.base) as found:
        model = Transformer(found)
    if model.speakers is None:
        model.add_speakers(settings.placement, settings.max_speakers, settings.speaker_scale)
    model.set_dropout(settings.dropout)
    model.label_smoothing = recipe.train.label_smoothing
    config = model.config
    beam_settings = {"length_penalty": decode.length_penalty, "early_stopping": True} if decode.beams > 1 else {}
    model.network.generation_config = GenerationConfig(
        decoder_start_token_id=config.decoder_start_token_id,
        pad_token_id=config.pad_token_id,
        eos_token_id=config.eos_token_id,
        forced_bos_token_id=next(iter(model.subwords().prefix), None),
        forced_eos_token_id=config.eos_token_id,
        num_beams=decode.beams,
        min_length=decode.min_tokens,
        max_length=decode.max_tokens + 1,
        no_repeat_ngram_size=SearchSettings.no_repeat_ngram,
        **beam_settings,
    )
    return model
