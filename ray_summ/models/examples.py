"""Training examples, as `prepare` makes them. No torch here: its workers start faster without it."""

from dataclasses import dataclass
from typing import Any, ClassVar, Protocol

import pyarrow as pa

from ray_summ.errors import RowError
from ray_summ.models.subwords import Subwords
from ray_summ.records import Document

Example = dict[str, Any]


class ExampleMaker(Protocol):
    # Has a `length`, by which examples are batched. `prepare` reports how often each boolean column is true.
    schema: ClassVar[pa.Schema]

    def __call__(self, document: Document, reference: str, query: str | None) -> list[Example]:
        """At least one example. Raises `RowError` for a row that cannot be trained on."""


@dataclass(frozen=True)
class TransformerExamples:
    subwords: Subwords
    max_target_tokens: int
    drop_long: bool

    schema: ClassVar[pa.Schema] = pa.schema(
        [(name, pa.list_(pa.int32())) for name in ("source", "speakers", "target")]
        + [("length", pa.int32()), ("truncated", pa.bool_())]
    )

    def __call__(self, document: Document, reference: str, query: str | None) -> list[Example]:
        source = self.subwords.read(document)
        if self.drop_long and source.read_fraction < 1:
            raise RowError("over_token_limit", f"the source has more than {self.subwords.window} tokens")
        example = {
            "source": source.tokens,
            "speakers": source.speakers,
            "target": self.subwords.target(reference, self.max_target_tokens),
            "length": len(source.tokens),
            "truncated": source.read_fraction < 1,
        }
        return [example]
