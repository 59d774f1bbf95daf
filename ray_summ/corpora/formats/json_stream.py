"""A walk through a JSON text that is too large to load.

Values are decoded by the standard library. Streaming parsers give up on the whole file, or change the text, at a NaN
or half an emoji, which must spoil one row at most.
"""

import json
import re
from collections.abc import Iterator
from typing import Any, TextIO

from ray_summ.errors import UserError

DECODER = json.JSONDecoder(strict=False)

_CHUNK = 1 << 18
_MARGIN = 32  # this near to the buffer's end, a number, word or escape may be only half there
_SPACE = re.compile(r"\s*")


class JsonStream:
    def __init__(self, text: TextIO, name: str) -> None:
        self._text = text
        self._name = name
        self._buffer = ""
        self._position = 0
        self._dropped_characters = 0
        self._dropped_lines = 0

    @property
    def offset(self) -> int:
        return self._dropped_characters + self._position

    def skip_to(self, offset: int) -> None:
        while offset > self._dropped_characters + len(self._buffer):
            self._position = len(self._buffer)
            if not self._read_more():
                raise self._broken("it ends early")
        self._position = offset - self._dropped_characters

    def peek(self) -> str:
        """The next character that is not a space, or "" at the end."""
        while True:
            self._position = _SPACE.match(self._buffer, self._position).end()  # type: ignore[union-attr]
            if self._position < len(self._buffer) or not self._read_more():
                return self._buffer[self._position : self._position + 1]

    def value(self) -> Any:
        self.peek()
        while True:
            try:
                value, end = DECODER.raw_decode(self._buffer, self._position)
            except json.JSONDecodeError as error:
                cut_short = error.pos > len(self._buffer) - _MARGIN or error.msg.startswith("Unterminated")
                if cut_short and self._read_more():
                    continue
                self._position = error.pos
                raise self._broken(error.msg.removesuffix(" at")) from error
            except (ValueError, RecursionError) as error:
                raise self._broken("a value is too long or too deeply nested") from error
            if end <= len(self._buffer) - _MARGIN or not self._read_more():
                self._position = end
                return value

    def elements(self) -> Iterator[Any]:
        """The values of the array that starts here."""
        return (self.value() for _ in self._entries("[", "]"))

    def members(self) -> Iterator[str]:
        """The keys of the object that starts here. The caller reads each key's value before asking for the next."""
        for _ in self._entries("{", "}"):
            key = str(self.value())
            self._take(":")
            yield key

    def expect_end(self) -> None:
        if self.peek():
            raise self._broken("more follows its end")

    def _entries(self, opening: str, closing: str) -> Iterator[None]:
        self._take(opening)
        while self.peek() != closing:
            yield
            if self.peek() != closing:
                self._take(",")
        self._take(closing)

    def _take(self, character: str) -> None:
        if (found := self.peek()) != character:
            raise self._broken(f"expected {character!r}" if found else "it ends early")
        self._position += 1

    def _read_more(self) -> bool:
        # Doubling keeps the retries on one long value linear.
        more = self._text.read(max(_CHUNK, len(self._buffer) - self._position))
        if more:
            self._dropped_characters += self._position
            self._dropped_lines += self._buffer.count("\n", 0, self._position)
            self._buffer, self._position = self._buffer[self._position :] + more, 0
        return bool(more)

    def _broken(self, cause: str) -> UserError:
        line = self._dropped_lines + self._buffer.count("\n", 0, self._position) + 1
        return UserError(f"{self._name} is not valid JSON at line {line}: {cause}. Mend it or copy it again.")
