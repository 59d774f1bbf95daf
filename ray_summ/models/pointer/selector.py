"""The content selector of Saito et al., with and without a query. Equation numbers are the paper's."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils.rnn import pad_sequence

from ray_summ.models.examples import Example
from ray_summ.models.lengths import LengthEmbedding
from ray_summ.models.padding import pad, real_positions
from ray_summ.models.pointer.base import RecurrentModel, Shape
from ray_summ.models.pointer.examples import MAX_QUERY_TOKENS, sentence_starts
from ray_summ.models.pointer.features import FEATURES, word_features
from ray_summ.models.pointer.layers import Bidirectional, masked
from ray_summ.models.pointer.vocabulary import Vocabulary
from ray_summ.models.selector import LEAST_WEIGHT
from ray_summ.models.trainable import Batch
from ray_summ.records import Document, Span
from ray_summ.text.tokens import tokenize

USUAL_LABEL_LOGIT = -2.0


@dataclass(frozen=True)
class SelectorShape(Shape):
    needs_query: bool
    word_features: bool = False
    sentence_weights: bool = False  # whether a generator gets each sentence's mean in place of its words' own weights


def match(x: Tensor, y: Tensor, visible: Tensor) -> Tensor:
    """Equations 3 and 4: for each x_t, the y_j weighted by softmax_j(x_t · y_j). Zero if it sees none of them."""
    return (masked(x @ y.mT, visible).softmax(-1) * visible) @ y


class Fuse(nn.Module):
    """Equations 5 to 7."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.gate_and_result = nn.Linear(4 * width, 2 * width, bias=False)  # W_g, then W_r

    def forward(self, x: Tensor, h: Tensor) -> Tensor:
        gate, result = self.gate_and_result(torch.cat([x, h, x * h, x - h], dim=-1)).chunk(2, dim=-1)
        gate = gate.sigmoid()
        return gate * result.relu() + (1 - gate) * x


class RecurrentSelector(RecurrentModel):
    kind, shape_type = "selector", SelectorShape
    shape: SelectorShape

    def __init__(self, shape: SelectorShape, vocabulary: Vocabulary) -> None:
        super().__init__(shape, vocabulary)
        hidden, width = shape.hidden, 2 * shape.hidden
        self.needs_query, self.window = shape.needs_query, shape.window
        self.length = LengthEmbedding(shape.length_embedding, shape.length_encoding) if shape.length_embedding else None
        cell = nn.GRU if shape.needs_query else nn.LSTM
        features = FEATURES if shape.word_features else 0
        self.source_encoder = Bidirectional(cell, shape.embedding + shape.length_embedding + features, hidden)
        if shape.needs_query:
            self.query_encoder = Bidirectional(nn.GRU, shape.embedding, hidden)
            self.evidence_collection = Bidirectional(nn.GRU, width, hidden)
        else:
            self.document_attention = nn.Linear(width, 1, bias=False)
        self.fuse_context, self.fuse_self = Fuse(width), Fuse(width)
        self.project, self.score = nn.Linear(width, hidden), nn.Linear(hidden, 1)
        nn.init.constant_(self.score.bias, USUAL_LABEL_LOGIT)
        self.dropout = nn.Dropout(shape.dropout)

    def inputs(self, examples: Sequence[Example]) -> Batch:
        sources, queries = [example["source"] for example in examples], [example["query"] for example in examples]
        sentences = [np.searchsorted(e["sentence_starts"], range(len(e["source"])), "right") for e in examples]
        batch = {
            "source": pad([self.vocabulary.ids(source) for source in sources]),
            "source_mask": real_positions(sources),
            "sentences": pad(sentences),  # numbered from 1
            "words": torch.tensor([example["words"] for example in examples]),
        }
        if self.needs_query:
            batch |= {"query": pad(list(map(self.vocabulary.ids, queries))), "query_mask": real_positions(queries)}
        if self.shape.word_features:
            rows = [word_features(*texts, self.vocabulary) for texts in zip(sources, queries, strict=True)]
            batch["features"] = pad_sequence(rows, batch_first=True)
        return batch

    def make_batch(self, examples: Sequence[Example]) -> Batch:
        return self.inputs(examples) | {"labels": pad([example["labels"] for example in examples])}

    def logits(self, batch: Batch) -> Tensor:
        """(batch, source)"""
        mask = batch["source_mask"]
        vectors = self.dropout(self.words(batch["source"]))
        if self.length:
            length = self.length(batch["words"])[:, None].expand(-1, mask.shape[1], -1)
            vectors = torch.cat([vectors, length], dim=-1)  # equation 13
        if self.shape.word_features:
            vectors = torch.cat([vectors, batch["features"]], dim=-1)
        u = self.source_encoder(vectors, mask)  # equations 2 and 10, (batch, source, 2d)
        if self.needs_query:
            q = self.query_encoder(self.dropout(self.words(batch["query"])), batch["query_mask"])
            context = match(u, q, batch["query_mask"][:, None])
        else:  # equations 11 and 12
            context = (masked(self.document_attention(u).mT, mask[:, None]).softmax(-1) @ u).expand_as(u)
        o = self.fuse_context(u, context)
        others = mask[:, None] & ~torch.eye(mask.shape[1], dtype=torch.bool, device=mask.device)
        o = self.fuse_self(o, match(o, o, others))
        v = self.evidence_collection(self.dropout(o), mask) if self.needs_query else o  # equation 8
        return self.score(self.project(self.dropout(v)).relu()).squeeze(-1).float()  # equation 9

    def probabilities(self, batch: Batch) -> Tensor:
        return self.logits(batch).sigmoid().clamp(min=LEAST_WEIGHT)

    def weights(self, batch: Batch) -> Tensor:
        """What the generator's attention is multiplied by."""
        own, sentences = self.probabilities(batch), batch["sentences"]
        if not self.shape.sentence_weights:
            return own
        means = own.new_zeros(len(own), own.shape[1] + 1).scatter_reduce(1, sentences, own, "mean", include_self=False)
        return means.gather(1, sentences)

    def forward(self, batch: Batch) -> tuple[Tensor, Tensor]:
        mask = batch["source_mask"]
        loss = F.binary_cross_entropy_with_logits(
            self.logits(batch)[mask], batch["labels"][mask].float(), reduction="sum"
        )
        return loss, mask.sum()

    @torch.inference_mode()
    def weigh(self, document: Document, query: str | None, words: int) -> list[Span]:
        source = tokenize(document.text, self.shape.window)
        example = {
            "source": source.forms,
            "query": tokenize(query or "", MAX_QUERY_TOKENS).forms,
            "sentence_starts": sentence_starts(document.text, source),
            "words": words,
        }
        batch = {name: tensor.to(self.score.bias.device) for name, tensor in self.inputs([example]).items()}
        weights = self.weights(batch)[0]
        return [Span(start, end, weight) for (start, end), weight in zip(source.spans, weights.tolist(), strict=True)]
