"""Pretrained models that score texts against a query: a cross-encoder, or a sentence embedder."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import torch
from tokenizers import Encoding, Tokenizer
from torch import Tensor
from torch.nn import functional as F

from ray_summ.errors import RowError
from ray_summ.models import MULTILINGUAL_SELECTOR
from ray_summ.models.folders import FoundModel, optional_json
from ray_summ.models.padding import pad, real_positions
from ray_summ.text.scripts import foreign_script

MAX_TOKENS = 384
CPU_BATCH, GPU_BATCH = 8, 128
# A cosine as a cross-encoder's logit: 0.6 is an even chance, and 0.2 is no match.
COSINE_SCALE, EVEN_COSINE = 20.0, 0.6
FOREIGN_PIECES = 5000  # an English vocabulary has far fewer pieces in other scripts


@dataclass(frozen=True)
class ScoringModel:
    # From tokens, their types and a mask, each (texts, tokens): a cross-encoder's logits, or else the hidden states.
    network: Callable[[Tensor, Tensor, Tensor], Tensor]
    tokenizer: str  # its definition
    window: int
    padding: int
    reads_pairs: bool


class PretrainedScorer:
    """Texts are batched with those of their own document only, so a score does not depend on other documents."""

    def __init__(self, model: ScoringModel, device: torch.device, found: FoundModel | None = None) -> None:
        self.model, self.device = model, device
        pooling, settings = (  # as sentence-transformers stores them
            optional_json(found, name) if found and not model.reads_pairs else {}
            for name in ("1_Pooling/config.json", "config_sentence_transformers.json")
        )
        self.takes_first_token, self.prompts = pooling.get("pooling_mode_cls_token"), settings.get("prompts") or {}
        self.tokenizer = Tokenizer.from_str(model.tokenizer)
        self.tokenizer.no_padding()
        self.tokenizer.enable_truncation(min(model.window, MAX_TOKENS))
        self.tokenizer.encode_special_tokens = True

    @torch.inference_mode()
    def scores(self, query: str, texts: Sequence[str]) -> list[float]:
        script = foreign_script(query) or foreign_script(texts[len(texts) // 2] + " ".join(texts[:8]))
        if script and not self._is_multilingual:
            mend = f"use a selector such as {MULTILINGUAL_SELECTOR}"
            raise RowError("unknown_script", f"this selector does not know {script} script; {mend}")
        order = sorted(range(len(texts)), key=lambda at: len(texts[at]))
        found = torch.cat(list(self._logits(query, [texts[at] for at in order]))).tolist()
        return [logit for _, logit in sorted(zip(order, found, strict=True))]

    def _logits(self, query: str, texts: list[str]) -> Iterator[Tensor]:
        size, prompts = CPU_BATCH if self.device.type == "cpu" else GPU_BATCH, self.prompts
        batches = (texts[start : start + size] for start in range(0, len(texts), size))
        if self.model.reads_pairs:
            for batch in batches:
                logits, _ = self._run([self.tokenizer.encode(query, text) for text in batch])
                yield logits[:, 0] if logits.shape[1] == 1 else logits[:, -1] - logits[:, 0]
            return
        asked = self._embed([prompts.get("query", "") + query])[0]
        prompt = prompts.get("document") or prompts.get("passage", "")
        for batch in batches:
            yield COSINE_SCALE * (self._embed([prompt + text for text in batch]) @ asked - EVEN_COSINE)

    def _embed(self, texts: list[str]) -> Tensor:
        hidden, mask = self._run(list(map(self.tokenizer.encode, texts)))  # (texts, tokens, width)
        return F.normalize(hidden[:, 0] if self.takes_first_token else (hidden * mask[..., None]).sum(1))

    def _run(self, encodings: list[Encoding]) -> tuple[Tensor, Tensor]:
        ids = [encoding.ids for encoding in encodings]
        inputs = pad(ids, self.model.padding), pad([encoding.type_ids for encoding in encodings]), real_positions(ids)
        tokens, types, mask = (tensor.to(self.device) for tensor in inputs)
        return self.model.network(tokens, types, mask).float(), mask

    @cached_property
    def _is_multilingual(self) -> bool:
        return sum(foreign_script(piece) is not None for piece in self.tokenizer.get_vocab()) >= FOREIGN_PIECES
