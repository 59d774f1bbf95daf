"""A loaded generator with its engine: turns documents and controls into requests."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

import torch

from ray_summ.controls import Controls
from ray_summ.decoding.engine import Engine, Request
from ray_summ.decoding.kernels import choose_kernels
from ray_summ.decoding.length import check_length, plan_length
from ray_summ.decoding.presets import Preset
from ray_summ.decoding.transformer_step import TransformerGenerator
from ray_summ.errors import UserError, first_line
from ray_summ.models.checkpoints import search_settings
from ray_summ.models.folders import FoundModel
from ray_summ.models.generator import Generator, SearchSettings
from ray_summ.models.hardware import best_device, keep_freed_memory
from ray_summ.models.transformer import Transformer
from ray_summ.records import Document, Span
from ray_summ.text.sentences import iter_sentence_spans
from ray_summ.text.words import count_words


class Writer:
    def __init__(self, generator: Generator, preset: Preset, generate_settings: SearchSettings | None = None) -> None:
        """`generate_settings` apply to requests with no controls, which then get transformers' own search."""
        self.generator = generator
        self.settings = replace(generator.settings, prune_margin=preset.prune_margin)
        self.generate_settings = generate_settings
        self.engine = Engine(generator)

    @classmethod
    def load(cls, found: FoundModel, preset: Preset, device: str | None) -> "Writer":
        writer = cls._load_transformer(found, preset, _find_device(device))
        keep_freed_memory()
        return writer

    @classmethod
    def _load_transformer(cls, found: FoundModel, preset: Preset, device: torch.device) -> "Writer":
        model = Transformer(found)
        special = frozenset(model.tokenizer.all_special_ids)
        settings = search_settings(model.network, special, like_generate=False)
        generate_settings = search_settings(model.network, special, like_generate=True) if preset.exact else None
        generator = TransformerGenerator(model, settings, choose_kernels(model.config, device, preset.exact))
        return cls(generator, preset, generate_settings)

    def check(self, controls: Controls) -> None:
        check_length(controls, self.generator.max_positions)

    def request(self, document: Document, controls: Controls, weights: Sequence[Span] | None = None) -> Request:
        source = self.generator.read(document, weights)
        if self.generate_settings and not controls.sets_length:
            return Request(source, self.generate_settings, None)
        text = document.text[: round(source.read_fraction * len(document.text))]
        sentences = len(list(islice(iter_sentence_spans(text), controls.sentences))) if controls.sentences else 0
        words = max(1, count_words(text))
        return Request(source, *plan_length(controls, self.settings, self.generator.max_positions, words, sentences))


def _find_device(name: str | None) -> torch.device:
    if name is None:
        return best_device()
    try:
        device = torch.empty(0, device=name).device
    except (RuntimeError, AssertionError) as error:
        raise UserError(f"Cannot use the device {name!r} ({first_line(error)}): choose cpu or cuda.") from error
    if device.type not in ("cpu", "cuda"):
        raise UserError(f"Cannot use the device {name!r}: choose cpu or cuda.")
    return device
