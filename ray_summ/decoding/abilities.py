"""What a model is and which controls it can follow. A job asks before it starts, without loading the model."""

from dataclasses import dataclass
from pathlib import Path

from ray_summ.controls import Controls
from ray_summ.errors import RowError, UserError
from ray_summ.models import MAX_LENGTH
from ray_summ.models.folders import FoundModel, checkpoint_config, max_positions, read_part


@dataclass(frozen=True)
class Abilities:
    max_positions: int | None = None  # None for a model that only copies sentences
    needs_query: bool = False
    takes_controls: bool = True

    @classmethod
    def of(cls, model: FoundModel | None, selector: FoundModel | None) -> "Abilities":
        """`model` is None for `extract`."""
        trained = trained_selector(model, selector)
        needs_query = trained is not None and read_part(trained, "selector")[1]["shape"]["needs_query"]
        if selector and not selector.manifest and checkpoint_config(selector).get("is_encoder_decoder"):
            raise UserError(f"{selector.path} writes text: as a selector, give a cross-encoder or a sentence embedder.")
        if model is None:
            return cls(None, needs_query)
        if model.is_recurrent:
            read_part(model.path, "generator")
            return cls(MAX_LENGTH, needs_query)
        config = checkpoint_config(model)
        if not config.get("is_encoder_decoder") or config.get("vocab_size") is None or "num_mel_bins" in config:
            raise UserError(f"{model.path} is a {config.get('model_type')} model: give an encoder-decoder for text.")
        return cls(max_positions(config), needs_query)

    def check(self, controls: Controls) -> None:
        if not self.takes_controls and (controls.steers or controls.sets_length):
            raise UserError(
                "A baseline always takes three sentences: leave out the controls, or use the model extract."
            )
        for name in ("words", "max_words", "sentences"):
            if self.max_positions and (getattr(controls, name) or 0) >= self.max_positions:
                raise UserError(
                    f"{name} is more than this model can write ({self.max_positions} tokens): ask for less."
                )
        if self.needs_query and not controls.query:
            raise RowError("no_query", "this model was trained to answer a query; give one")


def trained_selector(model: FoundModel | None, selector: FoundModel | None) -> str | None:
    """The folder of the recurrent selector in use: the one that was asked for, or else a pointer-generator's own."""
    if selector:
        return selector.path if selector.manifest else None
    return model.path if model and model.is_recurrent and Path(model.path, "selector").is_dir() else None
