"""Pretrained models that score texts against a query: a cross-encoder, or a sentence embedder."""

import threading
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F
from transformers import AutoConfig, AutoModel, AutoModelForSequenceClassification

from ray_summ.errors import RowError
from ray_summ.models import MULTILINGUAL_SELECTOR
from ray_summ.models.checkpoints import load_tokenizer, loading
from ray_summ.models.folders import FoundModel, optional_json
from ray_summ.models.hardware import has_fast_bfloat16
from ray_summ.text.scripts import foreign_script

MAX_TOKENS = 384
CPU_BATCH, GPU_BATCH = 8, 128
# A cosine as a cross-encoder's logit: 0.6 is an even chance, and 0.2 is no match.
COSINE_SCALE, EVEN_COSINE = 20.0, 0.6
FOREIGN_PIECES = 5000  # an English vocabulary has far fewer pieces in other scripts


class PretrainedScorer:
    """Texts are batched with those of their own document only, so a score does not depend on other documents."""

    def __init__(self, found: FoundModel, device: torch.device, exact: bool) -> None:
        self.device, self._lock = device, threading.Lock()
        self.tokenizer, window = load_tokenizer(found)
        self.window = min(window, MAX_TOKENS)
        dtype = torch.bfloat16 if not exact and has_fast_bfloat16(device) else torch.float32
        with loading(found) as path:
            config = AutoConfig.from_pretrained(path, trust_remote_code=False)
            self.reads_pairs = any(name.endswith("ForSequenceClassification") for name in config.architectures or ())
            kind = AutoModelForSequenceClassification if self.reads_pairs else AutoModel
            self.network = kind.from_pretrained(path, dtype=dtype, trust_remote_code=False).to(device)
        self.takes_first_token = False
        self.prompts: dict[str, str] = {}
        if not self.reads_pairs:  # as sentence-transformers stores them
            self.takes_first_token = optional_json(found, "1_Pooling/config.json").get("pooling_mode_cls_token", False)
            self.prompts = optional_json(found, "config_sentence_transformers.json").get("prompts") or {}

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
        size = CPU_BATCH if self.device.type == "cpu" else GPU_BATCH
        batches = (texts[start : start + size] for start in range(0, len(texts), size))
        if self.reads_pairs:
            for batch in batches:
                logits = self.network(**self._inputs([query] * len(batch), batch)).logits.float()
                yield logits[:, 0] if logits.shape[1] == 1 else logits[:, -1] - logits[:, 0]
            return
        asked = self._embed([self.prompts.get("query", "") + query])[0]
        prompt = self.prompts.get("document") or self.prompts.get("passage", "")
        for batch in batches:
            yield COSINE_SCALE * (self._embed([prompt + text for text in batch]) @ asked - EVEN_COSINE)

    def _embed(self, texts: list[str]) -> Tensor:
        inputs = self._inputs(texts)
        hidden = self.network(**inputs).last_hidden_state.float()  # (texts, tokens, width)
        return F.normalize(
            hidden[:, 0] if self.takes_first_token else (hidden * inputs["attention_mask"][..., None]).sum(1)
        )

    def _inputs(self, *texts: list[str]) -> Any:
        with self._lock:  # each call sets the tokenizer's padding
            options = {"padding": True, "truncation": True, "max_length": self.window, "split_special_tokens": True}
            return self.tokenizer(*texts, **options, return_tensors="pt").to(self.device)

    @cached_property
    def _is_multilingual(self) -> bool:
        return sum(foreign_script(piece) is not None for piece in self.tokenizer.get_vocab()) >= FOREIGN_PIECES
