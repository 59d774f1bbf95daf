"""Progress lines for standard error, which read as well in a job's log as in a terminal."""

import logging
import time
from collections.abc import Iterable, Iterator, Mapping

from ray_summ.stages.spool import Piece

log = logging.getLogger("ray_summ")
SECONDS_BETWEEN_LINES = 10


class Progress:
    """The rate is measured from the first update, so that it leaves out start-up and work done earlier."""

    def __init__(self, label: str, unit: str) -> None:
        self.label, self.unit = label, unit
        self.first: tuple[float, int] | None = None
        self.shown_at = float("-inf")

    def update(self, done: int, total: int, detail: str = "", force: bool = False) -> bool:
        """Returns whether it wrote a line."""
        now = time.monotonic()
        started_at, done_at_start = self.first = self.first or (now, done)
        if not force and done < total and now - self.shown_at < SECONDS_BETWEEN_LINES:
            return False
        self.shown_at = now
        parts = [f"{self.label}: {done:,}/{total:,} {self.unit}", detail]
        if done > done_at_start and now - started_at >= 1:
            rate = (done - done_at_start) / (now - started_at)
            parts += [f"{rate:,.2f} a second", f"{clock((total - done) / rate)} left" if done < total else ""]
        log.info(", ".join(filter(None, parts)))
        return True


def reading(pieces: Iterable[Piece]) -> Iterator[Piece]:
    shown_at = time.monotonic()
    for piece in pieces:
        yield piece
        if time.monotonic() - shown_at > SECONDS_BETWEEN_LINES:
            log.info(f"read {piece.rows.stop:,} rows")
            shown_at = time.monotonic()


def clock(seconds: float) -> str:
    minutes, seconds = divmod(round(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02d}:{seconds:02d}"


def by_reason(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{count:,} {reason}" for reason, count in sorted(counts.items()))
