"""BART or PEGASUS, with speaker embeddings once it has been trained here. The training pass is transformers' own."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor
from torch.nn import functional as F
from torch.nn.utils.rnn import pad_sequence

from ray_summ.models import checkpoints
from ray_summ.models.examples import Example
from ray_summ.models.folders import SPEAKERS_FILE, TRANSFORMER_FOLDER, FoundModel, write_manifest
from ray_summ.models.lengths import Countdown
from ray_summ.models.loss import summed_cross_entropy
from ray_summ.models.padding import pad, real_positions
from ray_summ.models.placements import placement_dimensions
from ray_summ.models.speakers import SpeakerEmbedding
from ray_summ.models.subwords import Subwords, Tokenization
from ray_summ.models.trainable import Batch, Trainable

COUNTDOWN_FILE = "countdown.safetensors"


def positions_of(stack: Any) -> Tensor:
    """An encoder's or a decoder's table, from position 0. BART's has unused rows before it."""
    return stack.embed_positions.weight[getattr(stack.embed_positions, "offset", 0) :]


class Transformer(Trainable):
    cpu_tokens = 1280

    def __init__(self, found: FoundModel) -> None:
        super().__init__()
        self.tokenizer, self.window = checkpoints.load_tokenizer(found)
        self.network = checkpoints.load_network(found)
        if self.is_pegasus:  # loading makes the sinusoids trainable
            for stack in (self.network.get_encoder(), self.network.get_decoder()):
                stack.embed_positions.requires_grad_(False)
        self.label_smoothing = 0.0
        self.placement: str | None = None
        self.speakers: SpeakerEmbedding | None = None
        self.countdown: Countdown | None = None
        self.takes_weights = False
        if found.manifest:
            self.takes_weights = found.manifest.get("combined_attention", False)
            if found.manifest.get("countdown"):
                self.countdown = Countdown(self.config.d_model)
                self.countdown.load_state_dict(load_file(Path(found.path, COUNTDOWN_FILE)))
            self.placement = found.manifest["placement"]
            self.speakers = SpeakerEmbedding(**load_file(Path(found.path, SPEAKERS_FILE)))
        self.eval()

    @property
    def config(self) -> Any:
        return self.network.config

    @property
    def is_pegasus(self) -> bool:
        return self.config.model_type == "pegasus"

    @property
    def embedding_scale(self) -> float:
        return math.sqrt(self.config.d_model) if self.config.scale_embedding else 1.0

    @property
    def position_table(self) -> Tensor:
        """The encoder's, (positions, width)."""
        return positions_of(self.network.get_encoder())

    def subwords(self) -> Subwords:
        return Subwords(Tokenization.of(self.tokenizer), self.window, marks_turns=self.speakers is not None)

    @torch.no_grad()
    def add_speakers(self, placement: str, max_speakers: int, initial_scale: float) -> None:
        """`initial_scale` is the table's standard deviation, as a multiple of the token embeddings'."""
        words = self.network.get_input_embeddings().weight
        subwords = self.subwords()
        # The markers start as the punctuation that they replace. PEGASUS has no token for a newline.
        colon, newline = subwords.tokens("a:", 8)[-1], subwords.tokens("a." if self.is_pegasus else "a\n", 8)[-1]
        dimensions = placement_dimensions(placement, self.position_table, sinusoidal=self.is_pegasus)
        self.placement = placement
        self.speakers = SpeakerEmbedding(
            markers=words[[colon, newline]] * self.embedding_scale,
            table=torch.randn(max_speakers, len(dimensions)) * initial_scale * words.std() * self.embedding_scale,
            dimensions=torch.tensor(dimensions, dtype=torch.long),
        )

    def set_dropout(self, rate: float | None) -> None:
        """None keeps the checkpoint's. Layers are never dropped: every rank must use every parameter."""
        for module in self.network.modules():
            if hasattr(module, "layerdrop"):
                module.layerdrop = 0.0
            for name in ("dropout", "activation_dropout"):
                if rate is not None and isinstance(getattr(module, name, None), float):
                    setattr(module, name, rate)

    def make_batch(self, examples: Sequence[Example]) -> Batch:
        sources, targets = [example["source"] for example in examples], [example["target"] for example in examples]
        batch = {
            "source": pad(sources, self.config.pad_token_id),
            "source_mask": real_positions(sources),
            "speakers": pad([example["speakers"] for example in examples]),
            "target": pad(targets, self.config.pad_token_id),
            "target_mask": real_positions(targets),
        }
        if self.countdown is not None:
            batch["words"] = torch.tensor([[example["words"]] for example in examples])
            batch["words_written"] = pad([example["words_written"] for example in examples])
        if self.takes_weights:
            batch["weights"] = pad_sequence([torch.tensor(e["weights"]) for e in examples], batch_first=True)
        return batch

    def logits(self, batch: Batch) -> Tensor:
        """(real target tokens, vocabulary)"""
        source, target = batch["source"], batch["target"]  # (batch, source), (batch, target)
        shifted = F.pad(target[:, :-1], (1, 0), value=self.config.decoder_start_token_id)
        # The look-up's gradient is a few rows, which join the dense one of the output layer if that shares the table.
        words, tokens = self.network.get_input_embeddings(), torch.cat([source.clamp(min=0), shifted], dim=1)
        vectors = F.embedding(
            tokens, words.weight, words.padding_idx, sparse=words.weight is self.network.lm_head.weight
        )
        source_vectors, target_vectors = vectors.split([source.shape[1], target.shape[1]], dim=1)
        source_vectors = source_vectors * self.embedding_scale
        if self.speakers is not None:
            source_vectors = self.speakers(source_vectors, source, batch["speakers"])
        mask = batch["source_mask"]
        memory = self.network.get_encoder()(inputs_embeds=source_vectors, attention_mask=mask).last_hidden_state
        if self.takes_weights:  # combined attention is a softmax of the scores plus log p
            mask = batch["weights"].log().clamp(min=-1e9)[:, None, None]
        target_vectors = target_vectors * self.embedding_scale
        if self.countdown is not None:
            target_vectors = target_vectors + self.countdown.vectors(batch["words"], batch["words_written"])
        hidden = self.network.get_decoder()(
            # Only PEGASUS's decoder scales the vectors that it is given.
            inputs_embeds=target_vectors / self.embedding_scale if self.is_pegasus else target_vectors,
            encoder_hidden_states=memory,
            encoder_attention_mask=mask,
            use_cache=False,
        ).last_hidden_state  # (batch, target, width)
        return F.linear(hidden[batch["target_mask"]], self.network.lm_head.weight, self.network.final_logits_bias[0])

    def forward(self, batch: Batch) -> tuple[Tensor, Tensor]:
        labels = batch["target"][batch["target_mask"]]
        smoothing = self.label_smoothing if self.training else 0.0
        return summed_cross_entropy(self.logits(batch), labels, smoothing), batch["target_mask"].sum()

    def save(self, folder: Path) -> None:
        if self.speakers is None:
            raise ValueError("Only a model with speaker embeddings has a model folder.")
        with checkpoints.quiet_transformers():
            self.network.save_pretrained(folder / TRANSFORMER_FOLDER)
            self.tokenizer.save_pretrained(folder / TRANSFORMER_FOLDER)
        save_file(self.speakers.state_dict(), folder / SPEAKERS_FILE)
        if self.countdown is not None:
            save_file(self.countdown.state_dict(), folder / COUNTDOWN_FILE)
        controls = {"countdown": self.countdown is not None, "combined_attention": self.takes_weights}
        write_manifest(folder, "transformer", placement=self.placement, **controls)
