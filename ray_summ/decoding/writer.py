"""A generator with its engine, and perhaps a selector: turns documents and controls into requests."""

from dataclasses import replace
from itertools import islice

from ray_summ.controls import Controls
from ray_summ.decoding.abilities import Abilities
from ray_summ.decoding.engine import Engine, Request
from ray_summ.decoding.length import plan_length, planned_words
from ray_summ.decoding.presets import Preset
from ray_summ.models.generator import Generator, SearchSettings
from ray_summ.models.selector import Selector
from ray_summ.records import Document, Span
from ray_summ.text.sentences import iter_sentence_spans
from ray_summ.text.words import count_words

CHARACTERS_SIZED = 100_000  # a source this long can fill any budget


class Writer:
    def __init__(
        self,
        generator: Generator,
        preset: Preset,
        generate_settings: SearchSettings | None = None,
        selector: Selector | None = None,
    ) -> None:
        """`generate_settings` apply to requests with no controls, which then get transformers' own search."""
        self.generator, self.selector = generator, selector
        self.settings = replace(generator.settings, prune_margin=preset.prune_margin)
        self.generate_settings = generate_settings
        self.abilities = Abilities(generator.max_positions, selector is not None and selector.needs_query)
        self.engine = Engine(generator)

    def request(self, document: Document, controls: Controls) -> tuple[Request, tuple[Span, ...]]:
        """Select, then read. Returns the selector's weights too."""
        words = planned_words(controls, self.generator.usual_words, count_words(document.text[:CHARACTERS_SIZED]))
        weights = tuple(self.selector.weigh(document, controls.query, words)) if self.selector and words else ()
        source = self.generator.read(document, weights)
        if self.generate_settings and not controls.sets_length:
            return Request(source, self.generate_settings, None), weights
        if not controls.enforced:
            controls = Controls()
        text = document.text[: round(source.read_fraction * len(document.text))]
        sentences = len(list(islice(iter_sentence_spans(text), controls.sentences))) if controls.sentences else 0
        limits = plan_length(controls, self.settings, self.generator.max_positions, count_words(text) or 1, sentences)
        return Request(source, *limits, words), weights
