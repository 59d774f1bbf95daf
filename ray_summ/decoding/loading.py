"""From a model's files to a `Writer`."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar

import torch

from ray_summ.decoding.kernels import Config, Kernels, choose_kernels, selector_kernels
from ray_summ.decoding.pointer_step import PointerStep
from ray_summ.decoding.presets import Preset
from ray_summ.decoding.products import dense_product, float32_product
from ray_summ.decoding.step_weights import StepWeights
from ray_summ.decoding.transformer_step import TransformerGenerator
from ray_summ.decoding.writer import Writer
from ray_summ.errors import UserError, first_line
from ray_summ.models.folders import OWN_STEP, FoundModel, checkpoint_config, is_from_hub, model_revision
from ray_summ.models.generator import SearchSettings
from ray_summ.models.hardware import avoid_attention_plans, best_device, has_fast_bfloat16, keep_freed_memory
from ray_summ.models.pointer.generator import PointerGenerator
from ray_summ.models.scorers import PretrainedScorer, ScoringModel
from ray_summ.models.subwords import Subwords, Tokenization
from ray_summ.selection.relevance import Scorer

# Imports of transformers are inside the functions: they take seconds, and not every model needs them.
Loaded = TypeVar("Loaded")


def load_writer(found: FoundModel, preset: Preset, device: str | None) -> Writer:
    if found.is_recurrent:
        # Its steps are many small operations, which leave a GPU waiting.
        writer = _load_pointer(found, preset, _find_device(device or "cpu"))
    elif checkpoint_config(found)["model_type"] in OWN_STEP:
        writer = _load_transformer(found, preset, _find_device(device))
    else:
        writer = _load_other(found, preset, _find_device(device))
    keep_freed_memory()
    return writer


def load_scorer(found: FoundModel, preset: Preset, device: str | None) -> Scorer:
    place = _find_device(device)
    kernels = _kernels(selector_kernels, found, place, preset)

    def from_checkpoint() -> ScoringModel:
        from ray_summ.decoding.conversion import convert_bert
        from ray_summ.models.scorer_checkpoints import load_scoring_model

        is_low = not (kernels or preset.exact) and has_fast_bfloat16(place)
        model = load_scoring_model(found, place, torch.bfloat16 if is_low else torch.float32)
        return convert_bert(model, kernels) if kernels else model

    scorer = PretrainedScorer(_kept(found, kernels, from_checkpoint), place, found)
    keep_freed_memory()
    return scorer


def _load_pointer(found: FoundModel, preset: Preset, device: torch.device) -> Writer:
    # In float32 under every preset: the model is small, and its time goes elsewhere.
    product = float32_product() if device.type == "cpu" else dense_product(device, torch.float32)
    return Writer(PointerStep(PointerGenerator.load(found.path), product, device), preset)


def _load_transformer(found: FoundModel, preset: Preset, device: torch.device) -> Writer:
    kernels = _kernels(choose_kernels, found, device, preset)

    def from_checkpoint() -> tuple[StepWeights, SearchSettings, SearchSettings | None]:
        from ray_summ.decoding.conversion import convert
        from ray_summ.models.transformer import Transformer

        model = Transformer(found)
        settings = _settings(model.network, model.tokenizer, preset)
        return convert(model, kernels), *settings

    weights, settings, generate_settings = _kept(found, kernels, from_checkpoint)
    return Writer(TransformerGenerator(weights, settings, kernels, not preset.exact), preset, generate_settings)


def _load_other(found: FoundModel, preset: Preset, device: torch.device) -> Writer:
    from ray_summ.decoding.library_step import LibraryGenerator
    from ray_summ.models.checkpoints import load_network, load_tokenizer

    is_low = device.type == "cuda" and not preset.exact and has_fast_bfloat16(device)
    network = load_network(found, torch.bfloat16 if is_low else torch.float32).to(device)
    tokenizer, window = load_tokenizer(found)
    settings, generate_settings = _settings(network, tokenizer, preset)
    # T5 knows several tasks, and keeps each one's prompt and search apart from its generation settings.
    task = (checkpoint_config(found).get("task_specific_params") or {}).get("summarization", {})
    names = {"num_beams": "beams", "min_length": "min_tokens", "max_length": "max_tokens"}
    settings = replace(settings, **{ours: task[theirs] for theirs, ours in names.items() if theirs in task})
    subwords = Subwords(Tokenization.of(tokenizer), window, prompt=task.get("prefix", ""), joins_turns=not preset.exact)
    return Writer(LibraryGenerator(network, subwords, settings), preset, generate_settings)


def _kernels(
    choose: Callable[[Config, torch.device, bool], Loaded], found: FoundModel, device: torch.device, preset: Preset
) -> Loaded:
    try:
        return choose(checkpoint_config(found), device, preset.exact)
    except KeyError:  # its config.json leaves a size to transformers' default
        from ray_summ.models.checkpoints import load_config

        return choose(load_config(found).to_dict(), device, preset.exact)


def _kept(found: FoundModel, kernels: Kernels | None, load: Callable[[], Loaded]) -> Loaded:
    if not (kernels and kernels.in_int8 and is_from_hub(found)):  # a folder may be edited, or private
        return load()
    from ray_summ.decoding.int8.converted import converted_once

    return converted_once(model_revision(found), load)


def _settings(network: Any, tokenizer: Any, preset: Preset) -> tuple[SearchSettings, SearchSettings | None]:
    from ray_summ.models.checkpoints import search_settings

    special = frozenset(tokenizer.all_special_ids)
    like_generate = search_settings(network, special, like_generate=True) if preset.exact else None
    return search_settings(network, special, like_generate=False), like_generate


def _find_device(name: str | None) -> torch.device:
    try:
        device = torch.empty(0, device=name or best_device()).device
    except (RuntimeError, AssertionError) as error:
        raise UserError(f"Cannot use the device {name!r} ({first_line(error)}): choose cpu or cuda.") from error
    if device.type not in ("cpu", "cuda"):
        raise UserError(f"Cannot use the device {name!r}: choose cpu or cuda.")
    avoid_attention_plans(device)
    return device
