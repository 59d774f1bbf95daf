"""What a summarizer needs from a model that weighs the source's words."""

from typing import Protocol

from ray_summ.records import Document, Span

LEAST_WEIGHT = 1e-4  # so that every word can still be attended to


class Selector(Protocol):
    needs_query: bool
    window: int  # the most tokens that it reads

    def weigh(self, document: Document, query: str | None, words: int) -> list[Span]:
        """Weights from `LEAST_WEIGHT` to 1 for a summary of so many words, in source order, for all that it read."""
