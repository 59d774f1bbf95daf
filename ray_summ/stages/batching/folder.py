"""A batch job's folder: which files it has taken in, their units, and which of those are done."""

import base64
from collections import Counter
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa

from ray_summ.corpora.fingerprint import Stamp
from ray_summ.errors import UserError
from ray_summ.stages.batching.parts import Parts, count_errors
from ray_summ.stages.homes import require_empty
from ray_summ.stages.spool import Unit
from ray_summ.storage import Location

MANIFEST, INTAKES, SPOOL, SUCCESS = "_manifest.json", "_intakes", "_spool", "_SUCCESS"
FORMAT_VERSION = 1
READING_THREADS = 16
NEW_FOLDER = "give --output a new folder"


@dataclass
class Intake:
    """Files that were read together. Their rows follow those of the intake before."""

    number: int
    start: int
    files: dict[str, Stamp]
    units: list[Unit]
    from_input: pa.Schema
    errors: dict[int, dict[str, int]] = field(default_factory=dict)  # by each unit's start, once all are done
    is_done: bool = False

    @property
    def stop(self) -> int:
        return self.units[-1].stop if self.units else self.start


class BatchFolder:
    """`job` holds whatever decides the rows. A folder that was begun with another job is refused."""

    def __init__(self, location: Location, job: dict[str, Any], source: str) -> None:
        self.location, self.job, self.spool = location, job, location / SPOOL
        self.manifest: dict[str, Any] = {"format_version": FORMAT_VERSION, "job": job, "input": source, "schema": None}
        self.manifest["latest_start"] = 0  # of the rows that the last run with new files took in
        self.intakes: list[Intake] = []
        if not (location / MANIFEST).exists():
            require_empty(location, beside=(SPOOL, INTAKES))
            return
        stored = (location / MANIFEST).read_versioned(FORMAT_VERSION)
        # With no rows written there is nothing to protect, and the job may be a mistake's mend.
        if (
            any(child.name.startswith("part-") for child in location.children())
            or (location / SUCCESS).exists()
            or stored["job"] == job
        ):
            if changed := [key for key, value in job.items() if stored["job"].get(key) != value]:
                raise UserError(
                    f"{location} was made with another {' and '.join(changed)}: keep that, or {NEW_FOLDER}."
                )
            self.manifest = stored
            files = (file for file in (location / INTAKES).children() if not file.name.startswith("_"))
            self.intakes = [_intake(number, file.read_versioned(FORMAT_VERSION)) for number, file in enumerate(files)]

    @property
    def rows(self) -> int:
        return self.intakes[-1].stop if self.intakes else 0

    @property
    def schema(self) -> pa.Schema:
        """Of the columns that come from the input. None until it is fixed, before the first part is written."""
        return self.manifest["schema"] and _decoded(self.manifest["schema"])

    @property
    def parts(self) -> Parts:
        return Parts(self.location, self.job["format"], self.job["evidence setting"], self.schema)

    def begin(self) -> None:
        (self.location / SUCCESS).remove()
        if not self.intakes:
            (self.location / INTAKES).remove()
        (self.location / MANIFEST).write_json(self.manifest)
        (self.location / INTAKES).make_folder()

    def fix_schema(self, schema: pa.Schema) -> None:
        self.manifest["schema"] = _encoded(schema)
        (self.location / MANIFEST).write_json(self.manifest)

    def save(self, intake: Intake) -> None:
        units = [[unit.piece, unit.start, unit.stop] for unit in intake.units]
        values = vars(intake) | {
            "format_version": FORMAT_VERSION,
            "units": units,
            "from_input": _encoded(intake.from_input),
        }
        (self.location / INTAKES / f"{intake.number:08d}.json").write_json(values, indent=None)

    def unwritten(self, units: Iterable[Unit]) -> list[Unit]:
        written, parts = {info.base_name for info in self.location.listing()}, self.parts
        return [unit for unit in units if parts.file(unit).name not in written]

    def recount(self, intake: Intake, units: list[Unit]) -> None:
        """Reads these units' errors from their parts."""
        parts = self.parts
        with ThreadPoolExecutor(READING_THREADS) as pool:
            counts = pool.map(lambda unit: count_errors(parts.read(unit, ["error"])), units)
            intake.errors = {unit.start: errors for unit, errors in zip(units, counts, strict=True) if errors}

    def errors(self, since: int = 0) -> dict[str, int]:
        counts = (errors for intake in self.intakes for start, errors in intake.errors.items() if start >= since)
        return dict(sum(map(Counter, counts), Counter()))

    def finish(self, succeeded: bool) -> None:
        for intake in self.intakes:
            if not intake.is_done:
                intake.is_done = True
                self.save(intake)
        for child in self.location.children():
            if child.name.startswith(("_partial-", SPOOL)):
                child.remove()
        if succeeded:
            (self.location / SUCCESS).write_bytes(b"")


def _intake(number: int, values: dict[str, Any]) -> Intake:
    return Intake(
        number,
        values["start"],
        {name: Stamp(*stamp) for name, stamp in values["files"].items()},
        [Unit(*unit) for unit in values["units"]],
        _decoded(values["from_input"]),
        {int(start): errors for start, errors in values["errors"].items()},
        values["is_done"],
    )


def _encoded(schema: pa.Schema) -> str:
    return base64.b64encode(schema.serialize()).decode()


def _decoded(text: str) -> pa.Schema:
    return pa.ipc.read_schema(pa.py_buffer(base64.b64decode(text)))
