"""Takes an input's new files into a batch job's folder, and checks that the earlier ones have not changed."""

import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import pyarrow as pa

from ray_summ.corpora import Corpus
from ray_summ.corpora.fingerprint import Stamp
from ray_summ.corpora.formats import holds_one_document
from ray_summ.errors import UserError
from ray_summ.records import Record
from ray_summ.stages.batching.conversations import conversations
from ray_summ.stages.batching.folder import NEW_FOLDER, BatchFolder, Intake
from ray_summ.stages.batching.job import BatchJob
from ray_summ.stages.batching.parts import output_name
from ray_summ.stages.progress import log, reading
from ray_summ.stages.spool import Piece, Unit, piece_file, write_spool

PIECE_ROWS = 2048
INTAKE_SECONDS = 30  # of reading, after which what was read is committed at the next file's end
SMALLEST_UNIT = 8  # two of them fill an engine
UNITS_A_WORKER = 4  # of what is left, so that units shrink toward the end and the workers finish together


@dataclass(frozen=True)
class UnitSize:
    """A worker has two units in hand, and loses them if it is killed: about a minute of work."""

    rows: int
    characters: int
    workers: int


class Input:
    """Making one compares the files with those that the folder has taken in."""

    def __init__(self, job: BatchJob, folder: BatchFolder, sorts_on_ray: bool) -> None:
        self.job, self.folder, self.sorts_on_ray = job, folder, sorts_on_ray
        self.corpus = job.corpus if isinstance(job.corpus, Corpus) else None
        self.names = dict.fromkeys(self.corpus.parts if self.corpus else ["rows"])
        known = {name: stamp for intake in folder.intakes for name, stamp in intake.files.items()}
        present = [name for name in self.names if name in known]
        # Finished files may be moved away, but an input that has none of them and another name is another job's.
        if known and not present and folder.manifest["input"] != source_name(job):
            raise UserError(f"{folder.location} was made from {folder.manifest['input']}: give that, or {NEW_FOLDER}.")
        for name in present:
            if self._stamp(name, known[name]).identity != known[name].identity:
                raise UserError(
                    f"{name} has changed since {folder.location} took it in: "
                    f"put it back and add new rows as new files, or {NEW_FOLDER}."
                )
        self.new = [name for name in self.names if name not in known] if folder.rows != job.limit else []
        self.renamed: dict[str, str] = {}  # by earlier name
        self._find_renamed({name: stamp for name, stamp in known.items() if name not in self.names})

    def _find_renamed(self, gone: dict[str, Stamp]) -> None:
        """They would be summarized twice. But one document's name is its id, so there a new name is a new row."""
        earlier = {stamp.digest: name for name, stamp in gone.items() if stamp.digest}
        for name in self.new if gone else ():
            is_gzipped_copy = name.endswith(".gz") and name[:-3] in gone
            if (is_gzipped_copy or not holds_one_document(name)) and (
                was := earlier.pop(self._stamp(name).digest or "", None)
            ):
                self.renamed[was] = name
            elif is_gzipped_copy:
                raise UserError(
                    f"{name} may repeat the rows of {name[:-3]}, but is not the same: rename it if it is new."
                )
        for was, name in self.renamed.items():
            log.info(f"{name} is {was} under a new name, so it is not summarized again")
        now = set(self.renamed.values())
        self.new = [name for name in self.new if name not in now]

    def take_new(self, size: UnitSize) -> None:
        folder, left, start = self.folder, self.new[::-1], self.folder.rows
        while left and folder.rows != self.job.limit:
            files: dict[str, Stamp] = {}
            pieces = self._spool(self._for_a_while(left, files), folder.rows, is_new=True)
            if moving := [name for name, stamp in files.items() if self._stamp(name, stamp).identity != stamp.identity]:
                raise UserError(f"{moving[0]} changed while it was read: run the job again when it is whole.")
            # An empty table may be a placeholder that is yet to be filled.
            files = {
                name: stamp
                for name, stamp in files.items()
                if stamp.size or holds_one_document(name) or not stamp.changed_at
            }
            if not pieces:
                continue
            units = list(_cut_units(pieces, size))
            intake = Intake(len(folder.intakes), folder.rows, files, units, self._schema(pieces))
            if folder.schema:
                _require_fit(intake, folder)
            folder.manifest["latest_start"] = start
            folder.begin()
            folder.save(intake)
            folder.intakes.append(intake)
        if not folder.schema:
            schema = _unified([intake.from_input for intake in folder.intakes])
            folder.fix_schema(pa.schema([field.with_type(_roomy(field.type)) for field in schema]))

    def restore(self, intake: Intake, units: Sequence[Unit]) -> None:
        """Reads an intake's files again, if the spool has lost the rows of these units."""
        spooled = {child.name for child in self.folder.spool.children()}
        if all(piece_file(self.folder.spool, unit.piece).name in spooled for unit in units):
            return
        names = [self.renamed.get(name, name) for name in intake.files]
        if missing := [name for name in names if name not in self.names]:
            raise UserError(f"{missing[0]} is no longer in the input, and its rows are needed again: put it back.")
        self._spool(names, intake.start, is_new=False)

    def _stamp(self, name: str, earlier: Stamp | None = None) -> Stamp:
        return self.corpus.stamp(name, earlier) if self.corpus else Stamp(0, None, self.job.corpus.fingerprint)

    def _for_a_while(self, left: list[str], taken: dict[str, Stamp]) -> Iterator[str]:
        """A conversation may span files, so messages are taken in all at once."""
        until = time.monotonic() + INTAKE_SECONDS
        while left and (self.job.grouped or not taken or time.monotonic() < until):
            name = left.pop()
            taken[name] = self._stamp(name)
            yield name

    def _spool(self, names: Iterable[str], start: int, is_new: bool) -> list[Piece]:
        if self.corpus:
            records = self.corpus.records_of(names, start)
        else:
            records = (record for _ in names for record in self.job.corpus.records())
        if self.job.grouped:
            records = conversations(records, self.job.ordered, self.folder.spool / "messages", self.sorts_on_ray)
            records = self._unseen(records) if is_new and start else records
        records = islice(records, self.job.limit and self.job.limit - start)
        return list(reading(write_spool(records, self.folder.spool, PIECE_ROWS, start)))

    def _unseen(self, records: Iterable[Record]) -> Iterator[Record]:
        folder = self.folder
        units = [unit for intake in folder.intakes for unit in intake.units]
        if folder.unwritten(units):
            raise UserError(
                f"Files were added to an unfinished job with --group-by: move {self.new[0]} away until it ends."
            )
        done = {str(row["id"]) for unit in units for row in folder.parts.read(unit, ["id"]) if row["id"] is not None}
        for record in records:
            if record.id is not None and str(record.id) in done:
                raise UserError(f"The new files add to {record.id!r}, which is summarized already: {NEW_FOLDER}.")
            yield record

    def _schema(self, pieces: list[Piece]) -> pa.Schema:
        names = ["id", *map(output_name, self.job.kept)]
        types = [[pa.int64() if piece.integer_ids else pa.string(), *piece.kept_types] for piece in pieces]
        return _unified([pa.schema(zip(names, row, strict=True)) for row in [[pa.null()] * len(names), *types]])


def source_name(job: BatchJob) -> str:
    return job.corpus.address if isinstance(job.corpus, Corpus) else "other rows"


def _unified(schemas: list[pa.Schema]) -> pa.Schema:
    """A column whose types have nothing in common becomes text."""
    fields = []
    for alike in zip(*schemas, strict=True):
        try:
            fields += pa.unify_schemas([pa.schema([field]) for field in alike], promote_options="permissive")
        except pa.ArrowException:
            fields.append(alike[0].with_type(pa.string()))
    return pa.schema(fields)


def _roomy(kind: pa.DataType) -> pa.DataType:
    """The type was inferred from the values so far, and must hold those of later files too."""
    if pa.types.is_decimal(kind):
        return pa.decimal128(38, kind.scale)
    return pa.string() if "null" in str(kind) else kind


def _require_fit(intake: Intake, folder: BatchFolder) -> None:
    for fixed, widened in zip(folder.schema, _unified([folder.schema, intake.from_input]), strict=True):
        if fixed.type != widened.type and (folder.job["format"] == "parquet" or fixed.name == "id"):
            raise UserError(
                f"The column {fixed.name} is {fixed.type} in {folder.location}, and the new files need {widened.type}: "
                f"{NEW_FOLDER} for them."
            )


def _cut_units(pieces: list[Piece], size: UnitSize) -> Iterator[Unit]:
    for piece in pieces:
        rows, start = piece.rows, piece.rows.start
        largest = max(1, min(size.rows, size.characters * len(rows) // max(1, piece.characters)))
        while start < rows.stop:
            count = min(largest, max(SMALLEST_UNIT, (pieces[-1].rows.stop - start) // (size.workers * UNITS_A_WORKER)))
            yield Unit(rows.piece, start, stop := min(start + count, rows.stop))
            start = stop
