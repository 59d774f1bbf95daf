"""The settings of a run. docs/recipes.md describes each key."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from ray_summ.models.placements import Placement

Share = Annotated[float, Field(ge=0, lt=1)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)


class DataSettings(Section):
    train: str
    val: str | None = None
    test: str | None = None
    limit: PositiveInt | None = None
    eval_limit: PositiveInt | None = None
    text_column: str | None = None
    id_column: str | None = None
    reference_column: str | None = None
    query_column: str | None = None
    split_file: str | None = None
    max_source_tokens: Annotated[int, Field(ge=8)] = 1024
    max_target_tokens: Annotated[int, Field(ge=4)] = 128
    drop_long: bool = False
    prepared: str | None = None


class TransformerSettings(Section):
    kind: Literal["transformer"] = "transformer"
    base: str
    placement: Placement = "auto"
    max_speakers: PositiveInt = 16
    speaker_scale: NonNegativeFloat = 0.1
    dropout: Share | None = None


class TrainSettings(Section):
    epochs: PositiveInt = 3
    batch_size: PositiveInt = 8
    micro_batch_tokens: PositiveInt = 8192
    optimizer: Literal["adamw", "adagrad"] = "adamw"
    learning_rate: PositiveFloat = 5e-5
    weight_decay: NonNegativeFloat = 0.01
    schedule: Literal["linear", "constant"] = "linear"
    warmup: Share = 0.06
    clip: PositiveFloat = 1.0
    label_smoothing: Share = 0.1
    precision: Literal["auto", "float32", "bfloat16"] = "auto"
    seed: NonNegativeInt = 0
    validate_every: PositiveInt | None = None
    checkpoint_minutes: NonNegativeFloat = 10
    workers: PositiveInt | None = None
    device: Literal["auto", "cpu", "gpu"] = "auto"
    max_failures: NonNegativeInt = 2


class DecodeSettings(Section):
    preset: str = "balanced"
    beams: Annotated[int, Field(ge=1, le=64)] = 4
    min_tokens: NonNegativeInt = 0
    max_tokens: Annotated[int, Field(ge=4)] = 128
    length_penalty: float = 1.0


class Recipe(Section):
    data: DataSettings
    model: TransformerSettings
    train: TrainSettings = TrainSettings()
    decode: DecodeSettings = DecodeSettings()
