"""What the search needs from a model that writes: read a source, encode it, advance some rows by one token."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Protocol

from ray_summ.records import Document, Span

if TYPE_CHECKING:
    from torch import Tensor


@dataclass(frozen=True)
class SearchSettings:
    """How a model wants to be decoded. Token counts leave out the start token and include the end token."""

    start_token: int
    end_token: int
    beams: int = 4
    min_tokens: int = 0
    max_tokens: int = 128
    length_penalty: float = 1.0
    early_stopping: bool | Literal["never"] = True
    no_repeat_ngram: int = 3
    forced_tokens: tuple[int, ...] = ()  # the first ones
    forces_end_token: bool = False
    opening_token: int | None = None  # may be written first, and only then
    unwritable_tokens: tuple[int, ...] = ()
    prune_margin: float = float("inf")  # nats behind the best candidate at which a beam is dropped


@dataclass(frozen=True)
class Source:
    """One document as a generator reads it."""

    tokens: list[int]
    read_fraction: float
    # The text that a token adds after the tokens before it, with any space that precedes it.
    spell: Callable[[tuple[int, ...], int], str]
    speakers: list[int] | None = None  # for each token; 0 is nobody
    weights: list[float] | None = None  # for each token, from a selector


class Move(NamedTuple):
    """One step of one request. Row i continues row `parents[i]` of the request's last step with `tokens[i]`."""

    state: Any
    tokens: list[int]
    parents: list[int]
    words: list[int]  # written so far in each row


class Generator(Protocol):
    settings: SearchSettings
    max_positions: int  # the most tokens that it can write
    usual_words: int | None  # for a model that must be told a length, what it is told when none is asked for
    counts_down: bool  # whether it was trained to be told a length
    takes_weights: bool  # whether it was trained with combined attention
    capacity: int  # how many requests it advances at once

    def read(self, document: Document, weights: Sequence[Span] | None = None) -> Source:
        """Tokenize as much as fits. `weights` are a selector's. Raises `RowError`."""

    def opening(self, text: str) -> list[int]:
        """The tokens with which a summary starts with this text, or none if it cannot be made to."""

    def encode(self, source: Source, words: int | None) -> Any:
        """The state of a new request that aims at so many words."""

    def advance(self, moves: Sequence[Move]) -> "Tensor":
        """Log-probabilities of the next token, (rows of all moves, vocabulary). The caller may overwrite them."""

    def release(self, state: Any) -> None: ...

    def free_memory(self) -> None:
        """Give back what it keeps for requests, all of which have been released."""
