"""Loading a cross-encoder or a sentence embedder with transformers."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from transformers import AutoModel, AutoModelForSequenceClassification

from ray_summ.models.checkpoints import load_config, load_tokenizer, loading
from ray_summ.models.folders import FoundModel
from ray_summ.models.scorers import ScoringModel


@dataclass(frozen=True)
class LibraryNetwork:
    module: Any
    reads_pairs: bool
    takes_types: bool

    def __call__(self, tokens: Tensor, types: Tensor, mask: Tensor) -> Tensor:
        output = self.module(
            tokens, attention_mask=mask.long(), **{"token_type_ids": types} if self.takes_types else {}
        )
        return output.logits if self.reads_pairs else output.last_hidden_state


def load_scoring_model(found: FoundModel, device: torch.device, dtype: torch.dtype) -> ScoringModel:
    tokenizer, window = load_tokenizer(found)
    reads_pairs = any(name.endswith("ForSequenceClassification") for name in load_config(found).architectures or ())
    with loading(found) as path:
        kind = AutoModelForSequenceClassification if reads_pairs else AutoModel
        module = kind.from_pretrained(path, dtype=dtype, trust_remote_code=False).to(device)
    return ScoringModel(
        network=LibraryNetwork(module, reads_pairs, "token_type_ids" in tokenizer.model_input_names),
        tokenizer=tokenizer.backend_tokenizer.to_str(),
        window=window,
        padding=tokenizer.pad_token_id or 0,
        reads_pairs=reads_pairs,
    )
