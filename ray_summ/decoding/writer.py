"""A generator with its engine: turns documents and controls into requests, and their results into summaries."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice

from ray_summ.controls import Controls
from ray_summ.decoding.engine import Engine, Request
from ray_summ.decoding.hypothesis import Result
from ray_summ.decoding.length import plan_length, planned_words
from ray_summ.decoding.presets import Preset
from ray_summ.decoding.reading import LEAST_ANSWER_WORDS, Reading, choose_readings
from ray_summ.errors import RowError
from ray_summ.models.generator import Generator, SearchSettings
from ray_summ.models.selector import Selector
from ray_summ.models.weights import weights_at
from ray_summ.records import Document, FinishReason, Span, Summary
from ray_summ.selection.evidence import evidence_for
from ray_summ.selection.weighing import USUAL_WORDS, Weigher
from ray_summ.text.names import as_written
from ray_summ.text.passages import with_speakers
from ray_summ.text.sentences import iter_sentence_spans
from ray_summ.text.words import count_words, has_words

LEAST_WINDOW_CHARACTERS = 200


@dataclass(frozen=True)
class Part:
    """One request of a summary."""

    reading: Reading
    request: Request
    word_weights: Sequence[Span] = ()  # from a trained selector, in the reading's document

    def written(self, result: Result) -> tuple[str, FinishReason]:
        text, source, budget = result.hypothesis.text, self.reading.document.text, self.request.budget
        if result.finish_reason == "cut" and budget and result.hypothesis.words >= count_words(source):
            return " ".join(source.split()), "length"  # no sentence is shorter than the source, so that is the summary
        return " ".join(text.split()), result.finish_reason

    def evidence(self, text: str) -> Sequence[Span]:
        if not self.word_weights:
            return evidence_for(text, self.reading.passages())
        excerpt = self.reading.excerpt
        return (
            excerpt.in_source(self.word_weights) if excerpt else with_speakers(self.reading.document, self.word_weights)
        )


@dataclass(frozen=True)
class Draft:
    parts: list[Part]
    read_fraction: float

    def summary(self, results: Sequence[Result]) -> Summary:
        written = [part.written(result) for part, result in zip(self.parts, results, strict=True)]
        # A section in which no sentence fitted would break off in the middle of the summary.
        kept = [at for at, (_, reason) in enumerate(written) if reason != "cut"] or [0]
        text = " ".join(dict.fromkeys(written[at][0] for at in kept))
        evidence = tuple(span for at in kept for span in self.parts[at].evidence(written[at][0]))
        return Summary(text, count_words(text), written[kept[-1]][1], self.read_fraction, evidence)


class Writer:
    def __init__(self, generator: Generator, preset: Preset, generate_settings: SearchSettings | None = None) -> None:
        """`generate_settings` apply to requests with no controls, which then get transformers' own search."""
        self.generator, self.preset = generator, preset
        beams = min(generator.settings.beams, preset.most_beams or generator.settings.beams)
        self.settings = replace(generator.settings, prune_margin=preset.prune_margin, beams=beams)
        self.generate_settings = generate_settings
        self.engine = Engine(generator)

    def draft(self, document: Document, controls: Controls, weigher: Weigher) -> Draft | Summary:
        """Select, then read. It leaves the engine alone, so other threads may step meanwhile."""
        whole, trained = Reading(document, self.generator.read(document), controls), weigher.trained
        fraction = whole.source.read_fraction
        if self.generate_settings and not (controls.sets_length or controls.steers or trained):
            return Draft([Part(whole, Request(whole.source, self.generate_settings, None))], fraction)
        narrowed = self.preset.most_characters
        # A trained selector steers a generator that takes weights through those, and any other by what it reads.
        by_trained = trained is not None and not self.generator.takes_weights
        steered_here = controls.speaker or by_trained or (controls.query and not (trained and trained.needs_query))
        has_times = document.has_markup or any(turn.time for turn in document.turns)  # they would be read as speech
        if fraction == 1 and not (steered_here or has_times or (narrowed and len(document.text) > narrowed)):
            return Draft([self._part(whole, count_words(document.text), trained, None)], 1.0)
        weighed = weigher.weigh(document, controls, by_trained or fraction < 1, verbatim=trained is not None)
        window = len(whole.text) if fraction < 1 and not has_times else 8 * len(whole.source.tokens) + len(whole.text)
        window = max(window, LEAST_WINDOW_CHARACTERS)
        narrowed = narrowed or (weighed.characters // 2 + LEAST_WINDOW_CHARACTERS if by_trained else None)
        readings = list(choose_readings(self.generator, weighed, controls, window, narrowed))
        read = sum(r.source.read_fraction * len(passage.text) for r in readings for passage in r.passages())
        fraction = min(1.0, read / weighed.characters)
        if weighed.on_topic and not (trained or document.turns) and _is_its_own_summary(readings[0]):
            answer, passages = " ".join(readings[0].text.split()), sorted(readings[0].passages())
            evidence = tuple(passage.span(weighed.weights[passage.number]) for passage in passages)
            return Summary(answer, count_words(answer), "stop", fraction, evidence)
        words = count_words(document.text)
        subject = as_written(weighed.speaker) if weighed.speaker and weighed.speaker_says_something else None
        return Draft(
            [self._part(reading, words, None if by_trained else trained, subject) for reading in readings], fraction
        )

    def _part(self, reading: Reading, document_words: int, trained: Selector | None, subject: str | None) -> Part:
        generator, controls, source, text = self.generator, reading.controls, reading.source, reading.text
        if not has_words(text):
            raise RowError("empty", "the part that fits the model's window has no words; remove what precedes the text")
        read_words = count_words(text)
        words = planned_words(controls, generator.usual_words, read_words, document_words)
        word_weights: list[Span] = []
        if trained:
            word_weights = trained.weigh(reading.document, controls.query, words or USUAL_WORDS)
            if reading.weights:
                factors = weights_at((span.start for span in word_weights), reading.weights)
                word_weights = [replace(s, weight=s.weight * f) for s, f in zip(word_weights, factors, strict=True)]
            source = generator.read(reading.document, word_weights)
        limits = controls if controls.enforced else Controls()
        sentences = len(list(islice(iter_sentence_spans(text), limits.sentences))) if limits.sentences else 0
        settings, budget = plan_length(
            limits, self.settings, generator.max_positions, read_words, document_words, sentences
        )
        name = generator.opening(subject) if subject else []
        if subject and name and count_words(subject) < min(budget.ceiling, budget.aim or budget.ceiling):
            opening = settings.forced_tokens or (() if settings.opening_token is None else (settings.opening_token,))
            settings, budget = replace(settings, forced_tokens=(*opening, *name)), replace(budget, subject=subject)
        budget = replace(budget, counts_down=controls.enforced and generator.counts_down and words is not None)
        return Part(reading, Request(source, settings, budget, words), word_weights)


def _is_its_own_summary(answer: Reading) -> bool:
    """One short sentence that fits the budget. A generator could only lose part of it."""
    most = answer.controls.word_limit or LEAST_ANSWER_WORDS
    return len(answer.passages()) == 1 and answer.source.read_fraction == 1 and count_words(answer.text) <= most
