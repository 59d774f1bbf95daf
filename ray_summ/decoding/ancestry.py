"""Which cached keys belong to which beam, so that the cache is never reordered."""

from collections.abc import Sequence
from functools import reduce
from operator import or_

import numpy as np

GROWTH = 32


class Ancestry:
    """Attention ignores the order of its keys, so a new key takes the place of any that no beam descends from."""

    def __init__(self) -> None:
        self.rows = [0]  # each has a bit for every place that it sees
        self.used = 0

    @property
    def places(self) -> int:
        """How many a cache should have."""
        return -(-self.used // GROWTH) * GROWTH

    def extend(self, parents: list[int]) -> list[int]:
        """Continue the given rows, and return the place of each new row's key."""
        self.rows = rows = [self.rows[parent] for parent in parents]
        taken, places = reduce(or_, rows), []
        for row in range(len(rows)):
            first_free = ~taken & (taken + 1)
            taken, rows[row] = taken | first_free, rows[row] | first_free
            places.append(first_free.bit_length() - 1)
        self.used = max(self.used, places[-1] + 1)
        return places


def visible(rows: Sequence[int], places: int) -> np.ndarray:
    """(rows, places) of booleans."""
    packed = np.frombuffer(b"".join([row.to_bytes(-(-places // 8), "little") for row in rows]), np.uint8)
    return np.unpackbits(packed.reshape(len(rows), -1), axis=1, count=places, bitorder="little").view(bool)
