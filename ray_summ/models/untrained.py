"""A PEGASUS with random weights and a corpus's own words, for studies that need no download."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from tempfile import TemporaryDirectory

from safetensors.torch import save_model
from transformers import AutoModelForSeq2SeqLM, PegasusConfig, PegasusTokenizer

from ray_summ.models.checkpoints import quiet_transformers
from ray_summ.models.folders import FoundModel

UNTRAINED = "untrained-pegasus"
POSITIONS, HEADS = 512, 4
# PEGASUS's tokenizer expects these first.
SPECIAL = ["<pad>", "</s>", "<mask_1>", "<mask_2>", *(f"<unk_{number}>" for number in range(2, 103)), "<unk>"]


@dataclass(frozen=True)
class UntrainedPegasus:
    pieces: tuple[str, ...]
    width: int
    layers: int

    @classmethod
    def for_texts(cls, texts: Iterable[str], vocabulary: int, width: int, layers: int) -> "UntrainedPegasus":
        """Its pieces are the commonest words, and every letter."""
        words: Counter[str] = Counter()
        letters = set("▁:.a")
        for text in texts:
            words.update(re.findall(r"(?<!\S)\w{1,20}", text))
            letters.update("".join(text.split()))
        pieces = (*(f"▁{word}" for word, _ in words.most_common(vocabulary)), *sorted(letters))
        return cls(pieces, width, layers)

    @contextmanager
    def saved(self) -> Iterator[FoundModel]:
        """As a checkpoint, with weights drawn from torch's generator."""
        tokenizer = PegasusTokenizer(vocab=[(name, 0.0) for name in SPECIAL] + [(piece, -1.0) for piece in self.pieces])
        sizes = {"layers": self.layers, "attention_heads": HEADS, "ffn_dim": 4 * self.width}
        config = PegasusConfig(
            vocab_size=len(tokenizer),
            d_model=self.width,
            max_position_embeddings=POSITIONS,
            scale_embedding=True,
            activation_function="relu",
            init_std=self.width**-0.5,  # scaled, words are then about as large as positions
            **{f"{side}_{name}": size for side in ("encoder", "decoder") for name, size in sizes.items()},
        )
        with TemporaryDirectory() as folder:
            with quiet_transformers():
                # `save_pretrained` writes nothing on any rank but the first.
                save_model(AutoModelForSeq2SeqLM.from_config(config), f"{folder}/model.safetensors", {"format": "pt"})
                config.to_json_file(f"{folder}/config.json")
                tokenizer.save_pretrained(folder)
            yield FoundModel(folder, None)
