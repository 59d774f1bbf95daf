"""Which cached keys belong to which beam, so that the cache is never reordered."""

import numpy as np

GROWTH = 32


class Ancestry:
    """Attention ignores the order of its keys, so a new key takes the place of any that no beam descends from."""

    def __init__(self) -> None:
        self.visible = np.zeros((1, GROWTH), dtype=bool)  # (rows, places)
        self.used = 0

    @property
    def places(self) -> int:
        return self.visible.shape[1]

    def extend(self, parents: list[int]) -> np.ndarray:
        """Continue the given rows, and return the place of each new row's key."""
        self.visible = self.visible[parents]
        while len(free := np.flatnonzero(~self.visible.any(axis=0))) < len(parents):
            self.visible = np.pad(self.visible, ((0, 0), (0, GROWTH)))
        places = free[: len(parents)]
        self.visible[np.arange(len(parents)), places] = True
        self.used = max(self.used, int(places[-1]) + 1)
        return places
