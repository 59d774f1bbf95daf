"""Examples for a transformer that is told a length and takes a selector's weights."""

import random
from dataclasses import dataclass
from typing import ClassVar

import pyarrow as pa

from ray_summ.models.examples import Example, TransformerExamples
from ray_summ.records import Document, Span
from ray_summ.selection.salience import Salience
from ray_summ.selection.speaker import speaker_weights
from ray_summ.text.names import Names, speakers_of
from ray_summ.text.passages import Excerpt, iter_passages
from ray_summ.text.sentences import iter_sentence_spans

UNTOLD_SHARE = 0.25  # of examples, so that it still writes well with no length
SALIENCE_SHARE = 0.25  # of whole references; the others have uniform weights
FOCUSED_SHARE = 0.4  # of rows that can, which give a second example about one speaker


@dataclass(frozen=True)
class JointExamples:
    """Weights come from selectors that never see the reference."""

    plain: TransformerExamples
    weighs: bool

    schema: ClassVar[pa.Schema] = pa.schema(
        [
            *TransformerExamples.schema,
            ("words", pa.int32()),  # 0 where it is not told
            ("words_written", pa.list_(pa.int32())),
            ("weights", pa.list_(pa.float32())),
            ("about_one_speaker", pa.bool_()),
        ]
    )

    def __call__(self, document: Document, reference: str, query: str | None) -> list[Example]:
        draw = random.Random(reference)  # the same in every worker and every run
        passages = list(iter_passages(document)) if self.weighs else []
        if not passages:
            return [self._example(document, reference, None, draw)]
        excerpt = Excerpt.of(passages)
        if draw.random() < SALIENCE_SHARE:
            examples = [self._example(excerpt.document, reference, excerpt.spans(Salience(passages).weights()), draw)]
        else:
            examples = [self._example(document, reference, None, draw)]
        if (about := _sentences_by_subject(document, reference)) and draw.random() < FOCUSED_SHARE:
            speaker = draw.choice(list(about))
            weights = excerpt.spans(speaker_weights(document, passages, speaker))
            examples.append(
                self._example(excerpt.document, about[speaker], weights, draw) | {"about_one_speaker": True}
            )
        return examples

    def _example(self, document: Document, reference: str, weights: list[Span] | None, draw: random.Random) -> Example:
        [example], subwords = self.plain(document, reference, None), self.plain.subwords
        written = subwords.words_written(example["target"])
        return example | {
            "words": 0 if draw.random() < UNTOLD_SHARE else written[-1],
            "words_written": written,
            "weights": subwords.read(document, weights).weights if weights else [1.0] * len(example["source"]),
            "about_one_speaker": False,
        }


def _sentences_by_subject(document: Document, reference: str) -> dict[str, str]:
    """Of a reference that has several subjects. A sentence belongs to the speaker who opens it, or opened the last."""
    if not (speakers := speakers_of(document)):
        return {}
    names, subject = Names(speakers), None
    about: dict[str, list[str]] = {}
    for start, end in iter_sentence_spans(reference):
        if opening := names.pattern.match(reference, start):
            subject = names.speaker_called[opening.group()]
        if subject:
            about.setdefault(subject, []).append(reference[start:end])
    return {speaker: " ".join(sentences) for speaker, sentences in about.items()} if len(about) > 1 else {}
