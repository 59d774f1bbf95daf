"""A generator with its engine, and perhaps a selector: turns documents and controls into requests."""

from dataclasses import replace
from itertools import islice

from ray_summ.controls import Controls
from ray_summ.decoding.abilities import Abilities
from ray_summ.decoding.engine import Engine, Request
from ray_summ.decoding.length import plan_length, planned_words
from ray_summ.decoding.presets import Preset
from ray_summ.errors import RowError
from ray_summ.models.generator import Generator, SearchSettings, Source
from ray_summ.models.selector import Selector
from ray_summ.records import Document, Span
from ray_summ.text.sentences import iter_sentence_spans
from ray_summ.text.words import count_words, has_words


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
        generator = self.generator
        source = generator.read(document)
        if self.generate_settings and not controls.sets_length:
            return Request(source, self.generate_settings, None), ()
        text = _part_read(document, source)
        words = planned_words(controls, generator.usual_words, count_words(text))
        weights = tuple(self.selector.weigh(document, controls.query, words)) if self.selector and words else ()
        if weights:
            text = _part_read(document, source := generator.read(document, weights))
        limits = controls if controls.enforced else Controls()
        sentences = len(list(islice(iter_sentence_spans(text), limits.sentences))) if limits.sentences else 0
        settings, budget = plan_length(limits, self.settings, generator.max_positions, count_words(text), sentences)
        budget = replace(budget, counts_down=controls.enforced and generator.usual_words is not None)
        return Request(source, settings, budget, words), weights


def _part_read(document: Document, source: Source) -> str:
    text = document.text[: round(source.read_fraction * len(document.text))]
    if not has_words(text):
        raise RowError("empty", "the part that fits the model's window has no words; remove what precedes the text")
    return text
