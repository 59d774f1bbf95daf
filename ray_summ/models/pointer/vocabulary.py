"""The words that a recurrent model has embeddings for, and GloVe vectors for them."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import repeat

import numpy as np

from ray_summ.corpora import open_lines
from ray_summ.errors import UserError

PAD, UNKNOWN, START, END = range(4)
RESERVED = 4


class Vocabulary:
    def __init__(self, words: Sequence[str]) -> None:
        self.words = list(words)
        self.numbers = {word: number for number, word in enumerate(words, start=RESERVED)}

    def __len__(self) -> int:
        return RESERVED + len(self.words)

    def ids(self, words: Iterable[str]) -> list[int]:
        return list(map(self.numbers.get, words, repeat(UNKNOWN)))

    def extended(self, source: Iterable[str]) -> dict[str, int]:
        """A number for each source word: its own, or one past the vocabulary by which it can still be copied."""
        unknown = iter(range(len(self), 2**31))
        return {word: self.numbers.get(word) or next(unknown) for word in dict.fromkeys(source)}


def glove_vectors(location: str, width: int) -> Iterator[tuple[str, np.ndarray]]:
    count = 0
    with open_lines(location) as lines:
        for number, line in enumerate(lines, start=1):
            fields = line.rstrip().split(" ")
            is_header = number == 1 and len(fields) == 2 and all(map(str.isdigit, fields))
            if is_header or fields == [""]:
                continue
            if not count and len(fields) != width + 1:
                raise UserError(
                    f"{location} has {len(fields) - 1} numbers a word and model.embedding is {width}: "
                    "give a GloVe text file of that size."
                )
            try:
                vector = np.array(fields[-width:], dtype=np.float32)
            except ValueError:
                vector = np.array([np.nan])
            if len(fields) <= width or not np.isfinite(vector).all():
                raise UserError(f"Line {number} of {location} is not a word and {width} numbers: download it again.")
            count += 1
            yield " ".join(fields[:-width]), vector  # a few of the larger release's words have spaces
    if not count:
        raise UserError(f"{location} has no vectors: give a GloVe text file.")
