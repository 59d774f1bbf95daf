"""A generator with its engine, and perhaps a selector: turns documents and controls into requests."""

from dataclasses import replace
from itertools import islice

from ray_summ.controls import Controls
from ray_summ.decoding.engine import Engine, Request
from ray_summ.decoding.length import check_length, plan_length, planned_words
from ray_summ.decoding.presets import Preset
from ray_summ.errors import RowError, UserError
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
        self.engine = Engine(generator)

    def check(self, controls: Controls) -> None:
        check_length(controls, self.generator.max_positions)
        needs_query = self.selector is not None and self.selector.needs_query
        if needs_query and not controls.query:
            raise RowError("no_query", "this model was trained to answer a query; give one")
        if controls.query and not needs_query:
            raise UserError("This model does not follow a query: leave it out, or use a model trained with queries.")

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
