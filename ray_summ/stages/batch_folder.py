"""A batch job's folder: its manifest of units, and which of them are done."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ray_summ.errors import UserError
from ray_summ.stages.parts import part_name
from ray_summ.stages.spool import Spool, Unit
from ray_summ.storage import Location

MANIFEST = "_manifest.json"
SUCCESS = "_SUCCESS"
FORMAT_VERSION = 1
SMALLEST_UNIT = 8  # two of them fill an engine
UNITS_A_WORKER = 4  # of what is left, so that units shrink toward the end and the workers finish together


class BatchFolder:
    """`job` holds whatever decides the rows. A folder that was begun with another job is refused."""

    def __init__(self, location: Location, job: dict[str, Any]) -> None:
        self.location, self.job = location, job
        self.units: list[Unit] | None = None
        if location.info().is_file:
            raise UserError(f"{location} is a file: give --output a folder.")
        if (location / MANIFEST).exists():
            self.units = self._read_manifest()
        elif any(not child.name.startswith(("_", ".")) for child in location.children()):
            raise UserError(f"{location} holds other files: give --output a new or empty folder.")

    @property
    def rows(self) -> int:
        return sum(map(len, self.units or ()))

    @property
    def is_finished(self) -> bool:
        return self.units is not None and (self.location / SUCCESS).exists() and not self._units_left()

    def plan(self, spool: Spool, workers: int, largest_unit: int) -> list[Unit]:
        """The units that have no part yet."""
        if (self.location / MANIFEST).exists():
            self.units = self._read_manifest()  # again: the same job may have been submitted twice
        else:
            self.units = list(_cut_units(spool, workers, largest_unit))
            units = [[unit.piece, unit.start, unit.stop] for unit in self.units]
            (self.location / MANIFEST).write_json({"format_version": FORMAT_VERSION, "job": self.job, "units": units})
        return self._units_left()

    @contextmanager
    def working(self) -> Iterator[Location]:
        """Yields a scratch folder of this job's own, and marks the output as finished if the block ends well."""
        self.location.make_folder()
        (self.location / SUCCESS).remove()
        scratch = self.location / f"_spool-{uuid.uuid4().hex}"
        try:
            yield scratch
        finally:
            scratch.remove()
        for child in self.location.children():
            if child.name.startswith(("_partial-", "_spool-")):  # left by a job that was killed
                child.remove()
        (self.location / SUCCESS).write_bytes(b"")

    def _units_left(self) -> list[Unit]:
        written = {child.name for child in self.location.children()}
        return [unit for unit in self.units or () if part_name(unit, self.job["format"]) not in written]

    def _read_manifest(self) -> list[Unit]:
        manifest = (self.location / MANIFEST).read_json()
        if manifest["format_version"] > FORMAT_VERSION:
            raise UserError(f"{self.location} was written by a newer ray-summ: upgrade it.")
        if changed := [key for key, value in self.job.items() if manifest["job"].get(key) != value]:
            raise UserError(
                f"{self.location} was made with another {' and '.join(changed)}: give --output a new folder."
            )
        return [Unit(*unit) for unit in manifest["units"]]


def _cut_units(spool: Spool, workers: int, largest: int) -> Iterator[Unit]:
    for piece in spool.pieces:
        start = piece.start
        while start < piece.stop:
            size = min(largest, max(SMALLEST_UNIT, (spool.rows - start) // (workers * UNITS_A_WORKER)))
            yield Unit(piece.piece, start, stop := min(start + size, piece.stop))
            start = stop
