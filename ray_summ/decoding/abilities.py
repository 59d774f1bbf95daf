"""Which controls a model can follow. A job asks before it starts, without loading the model."""

from dataclasses import dataclass
from pathlib import Path

from ray_summ.controls import Controls
from ray_summ.errors import RowError, UserError
from ray_summ.models.folders import FoundModel, find_model, read_part, transformer_config
from ray_summ.models.pointer import MAX_LENGTH


@dataclass(frozen=True)
class Abilities:
    max_positions: int
    needs_query: bool = False

    @classmethod
    def of(cls, found: FoundModel, selector: str | None) -> "Abilities":
        if not found.is_recurrent:
            if selector:
                raise UserError("Only a pointer-generator takes a selector: leave it out.")
            return cls(transformer_config(found).get("max_position_embeddings", 1024))
        read_part(found.path, "generator")
        if not selector and not Path(found.path, "selector").is_dir():
            return cls(MAX_LENGTH)
        with find_model(selector or found.path) as chosen:
            return cls(MAX_LENGTH, read_part(chosen.path, "selector")[1]["shape"]["needs_query"])

    def check(self, controls: Controls) -> None:
        for name in ("words", "max_words", "sentences"):
            if (getattr(controls, name) or 0) >= self.max_positions:
                raise UserError(
                    f"{name} is more than this model can write ({self.max_positions} tokens): ask for less."
                )
        if self.needs_query and not controls.query:
            raise RowError("no_query", "this model was trained to answer a query; give one")
        if controls.query and not self.needs_query:
            raise UserError("This model does not follow a query: leave it out, or use a model trained with queries.")
