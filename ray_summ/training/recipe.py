"""The settings of a run. docs/recipes.md describes each key."""

from typing import Annotated, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
)

from ray_summ.models.placements import check_placement

Share = Annotated[float, Field(ge=0, lt=1)]
CommaSeparated = BeforeValidator(lambda value: value.split(",") if isinstance(value, str) else value or ())
StageName = Literal["selector", "generator", "combined"]
# These say where and how a run is carried out, and may change when it resumes.
FREE_KEYS = frozenset(
    ["data.prepared", "data.licence", "data.split_file"]
    + [f"train.{key}" for key in ("workers", "device", "micro_batch_tokens", "checkpoint_minutes", "max_failures")]
)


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
    licence: str | None = None


class UntrainedSettings(Section):
    width: Annotated[int, Field(ge=16, multiple_of=16)] = 64
    layers: PositiveInt = 2
    vocabulary: PositiveInt = 2000


class TransformerSettings(Section):
    kind: Literal["transformer"] = "transformer"
    base: str
    untrained: UntrainedSettings = UntrainedSettings()
    placement: Annotated[str, AfterValidator(check_placement)] = "auto"
    max_speakers: PositiveInt = 16
    speaker_scale: NonNegativeFloat = 0.1
    dropout: Share | None = None
    countdown: bool = False
    combined_attention: bool = False


class PointerSettings(Section):
    kind: Literal["pointer"]
    query: bool = False
    vocabulary: PositiveInt = 50_000
    min_count: PositiveInt = 2
    embedding: PositiveInt = 100
    glove: str | None = None
    hidden: PositiveInt = 256
    selector_hidden: PositiveInt | None = None
    decoder_hidden: PositiveInt | None = None
    attention: PositiveInt | None = None
    length_embedding: PositiveInt = 100
    length_encoding: Literal["table", "smooth"] = "smooth"
    selector_length: bool = True
    word_features: bool = False
    sentence_weights: bool = False
    shortened_share: Annotated[float, Field(ge=0, le=1)] = 0.3
    combined_attention: bool = True
    uniform_share: Share = 0.1
    coverage: NonNegativeFloat = 0.0
    dropout: Share = 0.3


class StageSettings(Section):
    start: str | None = None
    epochs_factor: PositiveFloat = 1.0
    rate_factor: PositiveFloat = 1.0


class StagesSettings(Section):
    run: Annotated[tuple[StageName, ...], CommaSeparated, Field(min_length=1)] = ("selector", "generator", "combined")
    selector: StageSettings = StageSettings()
    generator: StageSettings = StageSettings()
    combined: StageSettings = StageSettings()


class ReportSettings(Section):
    lengths: Annotated[tuple[Annotated[int, Field(ge=1, le=500)], ...], CommaSeparated] = (10, 20, 30)
    unenforced: bool = True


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
    checkpoint_minutes: NonNegativeFloat = 10.0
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
    train: TrainSettings = TrainSettings()
    decode: DecodeSettings = DecodeSettings()
    report: ReportSettings = ReportSettings()


class TransformerRecipe(Recipe):
    model: TransformerSettings


class PointerRecipe(Recipe):
    model: PointerSettings
    stages: StagesSettings = StagesSettings()
