"""The recurrent models' training examples. They hold words, not ids, so that any vocabulary can read them."""

import zlib
from bisect import bisect_left
from dataclasses import dataclass
from itertools import accumulate, takewhile
from typing import ClassVar

import pyarrow as pa

from ray_summ.errors import RowError
from ray_summ.labels import pseudo_labels
from ray_summ.models.examples import Example
from ray_summ.records import Document
from ray_summ.text.sentences import ends_sentence, iter_sentence_spans
from ray_summ.text.tokens import Tokens, tokenize
from ray_summ.text.words import has_words, word_spans

MAX_QUERY_TOKENS = 64


@dataclass(frozen=True)
class PointerExamples:
    max_source_tokens: int
    max_target_tokens: int
    needs_query: bool
    drop_long: bool = False
    shortened_share: float = 0.0  # of rows that give a second example, with the reference's first sentences

    schema: ClassVar[pa.Schema] = pa.schema(
        [(name, pa.list_(pa.string())) for name in ("source", "query", "target")]
        + [("labels", pa.list_(pa.int8())), ("words_written", pa.list_(pa.int32())), ("length", pa.int32())]
        + [("words", pa.int32()), ("sentence_starts", pa.list_(pa.int32()))]
        + [(name, pa.bool_()) for name in ("truncated", "without_labels", "shortened")]
    )

    def __call__(self, document: Document, reference: str, query: str | None) -> list[Example]:
        query_tokens = tokenize(query or "", MAX_QUERY_TOKENS).forms if self.needs_query else []
        if self.needs_query and not query_tokens:
            raise RowError("no_query", "the row has no query")
        source = tokenize(document.text, self.max_source_tokens)
        truncated = source.spans[-1][1] < len(document.text.rstrip())
        if truncated and self.drop_long:
            raise RowError("over_token_limit", f"the source has more than {self.max_source_tokens} tokens")
        starts = sentence_starts(document.text, source)
        sentences = _whole_sentences(reference)
        # A reference that is cut in mid-sentence would teach the model to end there.
        tokens = accumulate(len(tokenize(sentence).forms) for sentence in sentences)
        sentences = sentences[: max(1, sum(total <= self.max_target_tokens for total in tokens))]
        references = [sentences]
        draw = zlib.crc32(reference.encode())  # the same in every worker and every run
        if len(sentences) > 1 and draw % 1000 < 1000 * self.shortened_share:
            references.append(sentences[: 1 + draw // 1000 % (len(sentences) - 1)])
        examples = []
        for kept in references:
            target = tokenize(text := " ".join(kept), self.max_target_tokens)
            labels = pseudo_labels(source.forms, starts, target.forms)
            word_starts = [start for start, _ in word_spans(text)]
            examples.append(
                {
                    "source": source.forms,
                    "query": query_tokens,
                    "target": target.forms,
                    "labels": labels,
                    "sentence_starts": starts,
                    "words_written": (written := _words_written(target, word_starts)),
                    "words": written[-1],
                    "length": len(source.forms) + len(target.forms),
                    "truncated": truncated,
                    "without_labels": not any(labels),
                    "shortened": kept is not sentences,
                }
            )
        return examples


def sentence_starts(text: str, tokens: Tokens) -> list[int]:
    """The number of each sentence's first token."""
    starts = [start for start, _ in tokens.spans]
    sentences = takewhile(lambda span: span[0] <= starts[-1], iter_sentence_spans(text))
    return sorted({bisect_left(starts, start) for start, _ in sentences})


def _whole_sentences(reference: str) -> list[str]:
    """Highlights often lack their full stop, which the generator must learn to write between them."""
    sentences = [reference[start:end] for start, end in iter_sentence_spans(reference)]
    return [s if ends_sentence(s) or s.endswith(".") or len(sentences) == 1 else f"{s}." for s in sentences]


def _words_written(target: Tokens, word_starts: list[int]) -> list[int]:
    """Before each token, and after the last. A word counts from its first letter, as it does in the search."""
    counts = [0]
    for form, (_, end) in zip(target.forms, target.spans, strict=True):
        counts.append(bisect_left(word_starts, end) if has_words(form) else counts[-1])
    return counts
