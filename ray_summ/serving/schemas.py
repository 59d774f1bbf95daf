"""What clients send and get."""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from ray_summ.controls import MAX_QUERY_CHARACTERS, Controls
from ray_summ.records import FinishReason, Record

Count = Annotated[int, Field(ge=1, le=1_000_000)]
Name = Annotated[str, Field(max_length=MAX_QUERY_CHARACTERS)]
Id = Annotated[int, Field(ge=-(2**63), lt=2**63)] | Name
BatchState = Literal["receiving", "queued", "running", "finished", "failed", "cancelled"]


class Sent(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class Turn(Sent):
    speaker: str
    text: str
    time: Name | None = None


class Steering(Sent):
    query: Name | None = Field(default=None, description="A question for the summary to answer.")
    speaker: Name | None = Field(default=None, description="Summarize what this person said and agreed to.")
    words: Count | None = Field(default=None, description="Aim at this many words, and never exceed them.")
    max_words: Count | None = Field(default=None, description="Write at most this many words.")
    sentences: Count | None = Field(default=None, description="Write this many sentences.")

    def controls(self) -> Controls:
        return Controls(self.query, self.words, self.max_words, self.sentences, self.speaker)


class Document(Steering):
    id: Id | None = Field(default=None, description="Comes back with the summary.")
    text: str | None = Field(default=None, description="Prose, `Name: text` lines, subtitles or a WhatsApp export.")
    turns: list[Turn] | None = Field(
        default=None, description="In place of `text`. Evidence then counts in their `speaker: text` lines."
    )

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if (self.text is None) == (self.turns is None):
            raise ValueError("give either text or turns")
        return self

    def record(self) -> Record:
        turns = tuple((turn.speaker, turn.text, *filter(None, [turn.time])) for turn in self.turns or ())
        return Record(0, self.text or "", turns)


class ChoosesModel(Sent):
    model: Name | None = Field(default=None, description="A name from /v1/models. By default, the first.")


class SummarizeRequest(Document, ChoosesModel):
    model_config = ConfigDict(json_schema_extra={"examples": [{"text": "Ann: Lunch?\nBo: Yes, at noon.", "words": 5}]})


class BatchOptions(Steering, ChoosesModel):
    evidence: bool = False


class InlineBatch(BatchOptions):
    documents: list[Document] = Field(min_length=1, description="A document's own controls come before the batch's.")


class UploadOptions(BatchOptions):
    """The fields beside `file`, with the meanings of `ray-summ batch`'s options."""

    model_config = ConfigDict(strict=False)  # a form's values are all text

    text_column: Name | None = None
    id_column: Name | None = None
    query_column: Name | None = None
    speaker_column: Name | None = None
    words_column: Name | None = None
    max_words_column: Name | None = None
    sentences_column: Name | None = None
    group_by: Name | None = None
    order_by: Name | None = None


class Text(Sent):
    text: str


class Span(BaseModel):
    start: int = Field(description="In Unicode code points, not UTF-16 units.")
    end: int
    weight: float
    speaker: str | None = None
    time: str | None = None


class Summarized(BaseModel):
    id: Id | None
    summary: str
    words: int
    finish_reason: FinishReason
    read_fraction: float = Field(description="The share of the source that the generator read.")
    error: None
    evidence: list[Span]


class TurnSpan(BaseModel):
    speaker: str
    start: int
    end: int


class Model(BaseModel):
    name: str
    preset: str
    takes_controls: bool
    takes_query: bool
    needs_query: bool


class Batch(BaseModel):
    id: str
    model: str
    state: BatchState
    rows_done: int = 0
    rows: int | None = Field(default=None, description="Unknown until the input has been read.")
    errors: dict[str, int] = Field(default_factory=dict, description="Failed rows by reason, once it has finished.")
    error: str | None = Field(default=None, description="Why it failed.")
    created_at: float = Field(description="In seconds since 1970.")
    expires_at: float | None = Field(default=None, description="Set when it ends.")


class Problem(BaseModel):
    error: str
