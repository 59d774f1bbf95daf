"""From a recipe to SE-PEGASUS's examples and to the model that starts training."""

import hashlib
from functools import partial
from itertools import chain

import torch
from transformers import GenerationConfig

from ray_summ.errors import UserError
from ray_summ.models.checkpoints import load_config, load_tokenizer
from ray_summ.models.examples import ExampleMaker, TransformerExamples
from ray_summ.models.folders import OWN_STEP, checkpoint_config, find_model, portable_name
from ray_summ.models.generator import SearchSettings
from ray_summ.models.lengths import Countdown
from ray_summ.models.placements import PLACEMENTS, own_dimensions
from ray_summ.models.subwords import Subwords, Tokenization
from ray_summ.models.transformer import Transformer
from ray_summ.models.untrained import UNTRAINED, UntrainedPegasus
from ray_summ.storage import Location
from ray_summ.training.joint_examples import JointExamples
from ray_summ.training.recipe import TransformerRecipe
from ray_summ.training.splits import open_splits
from ray_summ.training.task import Stage, Task

ROWS_FOR_VOCABULARY = 20_000
BYTES_A_WEIGHT = 28  # itself, its gradient, two moments, copies in bfloat16, and activations


class TransformerTask(Task):
    def __init__(self, recipe: TransformerRecipe) -> None:
        data, model = recipe.data, recipe.model
        self.untrained = _untrained(recipe) if model.base == UNTRAINED else None
        with self.untrained.saved() if self.untrained else find_model(model.base) as found:
            if (kind := checkpoint_config(found).get("model_type")) not in OWN_STEP:
                raise UserError(f"{model.base} is a {kind} model: give a BART or PEGASUS checkpoint to train.")
            self.counts_down = model.countdown or (found.manifest or {}).get("countdown", False)
            self.weighs = model.combined_attention or (found.manifest or {}).get("combined_attention", False)
            (tokenizer, window), config = load_tokenizer(found), load_config(found)
            if found.manifest and model.placement not in ("auto", found.manifest["placement"]):
                raise UserError(f"{model.base} has the placement {found.manifest['placement']}: keep it.")
        if model.placement not in PLACEMENTS:
            own_dimensions(model.placement, config.d_model)
        target_tokens = min(data.max_target_tokens, config.max_position_embeddings)
        layers = 12 * config.encoder_layers + 16 * config.decoder_layers
        self.training_bytes += BYTES_A_WEIGHT * config.d_model * (config.vocab_size + layers * config.d_model)
        subwords = Subwords(Tokenization.of(tokenizer), min(window, data.max_source_tokens), marks_turns=True)
        self.starting_points = (model.base,)
        self.maker = TransformerExamples(subwords, target_tokens, data.drop_long)
        self.recipe = recipe.model_copy(update={"model": model.model_copy(update={"base": portable_name(model.base)})})

    def example_maker(self, split: str) -> ExampleMaker:
        return JointExamples(self.maker, self.weighs) if self.counts_down or self.weighs else self.maker

    def examples_identity(self, split: str) -> str:
        vocabulary = hashlib.sha256(self.maker.subwords.backend.to_str().encode()).hexdigest()
        limits = self.maker.subwords.window, self.maker.max_target_tokens, self.maker.drop_long
        return f"{vocabulary} {limits} {self.counts_down} {self.weighs}"

    def stages(self, train: Location, trained: Location) -> list[Stage]:
        return [Stage("transformer", partial(build_model, self.recipe, self.untrained), self.recipe.train)]


def _untrained(recipe: TransformerRecipe) -> UntrainedPegasus:
    records = open_splits(recipe.data)["train"].corpus.records(ROWS_FOR_VOCABULARY)
    texts = (text for record in records for text in (record.text, *record.references, *chain(*record.turns)))
    return UntrainedPegasus.for_texts(texts, **recipe.model.untrained.model_dump())


def build_model(recipe: TransformerRecipe, untrained: UntrainedPegasus | None = None) -> Transformer:
    settings, decode = recipe.model, recipe.decode
    torch.manual_seed(recipe.train.seed)
    with untrained.saved() if untrained else find_model(settings.base) as found:
        model = Transformer(found)
    if model.speakers is None:
        model.add_speakers(settings.placement, settings.max_speakers, settings.speaker_scale)
    if settings.countdown and model.countdown is None:
        model.countdown = Countdown(model.config.d_model)
    model.takes_weights |= settings.combined_attention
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
