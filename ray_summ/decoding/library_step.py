"""Any other encoder-decoder checkpoint, such as T5 or mBART, through transformers' own forward pass."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from transformers.modeling_outputs import Seq2SeqLMOutput

from ray_summ.models.folders import max_positions
from ray_summ.models.generator import Move, SearchSettings, Source
from ray_summ.models.subwords import Subwords
from ray_summ.records import Document, Span

CACHE = "cache" if "cache" in Seq2SeqLMOutput.__dataclass_fields__ else "past_key_values"  # renamed within version 5
CAPACITY = 4  # requests are not batched with each other: more only lets a short one pass a long one


@dataclass
class State:
    memory: Any  # the encoder's output
    cache: Any = None
    rows: int = 1


class LibraryGenerator:
    capacity, counts_down, takes_weights = CAPACITY, False, False

    def __init__(self, network: Any, subwords: Subwords, settings: SearchSettings) -> None:
        self.network, self.subwords, self.settings = network, subwords, settings
        self.usual_words: int | None = None
        self.max_positions = max_positions(network.config.to_dict())

    def read(self, document: Document, weights: Sequence[Span] | None = None) -> Source:
        return self.subwords.read(document)

    def opening(self, text: str) -> list[int]:
        return self.subwords.opening(text)

    def encode(self, source: Source, words: int | None) -> State:
        return State(self.network.get_encoder()(input_ids=torch.tensor([source.tokens], device=self.network.device)))

    def advance(self, moves: Sequence[Move]) -> Tensor:
        return torch.cat([self._logits(move) for move in moves]).log_softmax(-1, dtype=torch.float32)

    def release(self, state: State) -> None:
        """Its tensors go with it."""

    def free_memory(self) -> None:
        """It keeps none for requests."""

    def _logits(self, move: Move) -> Tensor:
        state: State = move.state
        tokens, parents = torch.tensor([move.tokens, move.parents], device=self.network.device)
        if state.cache is not None:
            # The source's keys are the same in every row, so they move only when the number of rows changes.
            (state.cache.self_attention_cache if len(tokens) == state.rows else state.cache).reorder_cache(parents)
        state.rows = len(tokens)
        memory = type(state.memory)(last_hidden_state=state.memory[0].expand(len(tokens), -1, -1))
        output = self.network(
            encoder_outputs=memory, decoder_input_ids=tokens[:, None], use_cache=True, **{CACHE: state.cache}
        )
        state.cache = output[CACHE]
        return output.logits[:, -1]
