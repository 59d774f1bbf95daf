"""Paths that may be local or in object storage."""

import json
import os
import shutil
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow import fs

from ray_summ.errors import UserError, first_line


@dataclass(frozen=True)
class Location:
    """An absolute path on a pyarrow file system. It means the same in every process."""

    filesystem: fs.FileSystem
    path: str
    scheme: str = ""

    @classmethod
    def of(cls, path_or_uri: "str | os.PathLike[str]") -> "Location":
        text = os.fspath(path_or_uri)
        if "://" not in text:
            return cls(fs.LocalFileSystem(), Path(text).expanduser().resolve().as_posix())
        try:
            filesystem, path = fs.FileSystem.from_uri(text)
        except (pa.ArrowException, OSError) as error:
            raise UserError(f"Cannot open {text}: {first_line(error)}") from error
        local = isinstance(filesystem, fs.LocalFileSystem)
        return cls(filesystem, path.rstrip("/"), "" if local else text.partition("://")[0] + "://")

    def __truediv__(self, name: str) -> "Location":
        return Location(self.filesystem, f"{self.path}/{name}", self.scheme)

    def __str__(self) -> str:
        return self.scheme + self.path

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]

    @property
    def parent(self) -> "Location":
        return Location(self.filesystem, self.path.rpartition("/")[0], self.scheme)

    @property
    def is_local(self) -> bool:
        return not self.scheme

    def info(self) -> fs.FileInfo:
        with self._failing_to("read"):
            return self.filesystem.get_file_info(self.path)

    def exists(self) -> bool:
        return self.info().type != fs.FileType.NotFound

    def children(self) -> list["Location"]:
        with self._failing_to("list"):
            found = self.filesystem.get_file_info(fs.FileSelector(self.path, allow_not_found=True))
        return [self / name for name in sorted(info.base_name for info in found)]

    def make_folder(self) -> None:
        with self._failing_to("create the folder"):
            self.filesystem.create_dir(self.path)

    @contextmanager
    def _failing_to(self, action: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise UserError(f"Cannot {action} {self}: {first_line(error)}") from error

    def remove(self) -> None:
        kind = self.info().type
        if kind == fs.FileType.Directory:
            self.filesystem.delete_dir(self.path)
        elif kind == fs.FileType.File:
            self.filesystem.delete_file(self.path)

    def read_bytes(self) -> bytes:
        with self.filesystem.open_input_stream(self.path, compression=None) as stream:
            return stream.read()

    def read_json(self) -> Any:
        return json.loads(self.read_bytes())

    def read_versioned(self, latest: int) -> dict[str, Any]:
        """A JSON file of ours, which has a `format_version`."""
        try:
            with self._failing_to("read"):
                values = self.read_json()
            is_newer = values["format_version"] > latest
        except (json.JSONDecodeError, UnicodeError, KeyError, TypeError) as error:
            raise UserError(f"{self} is damaged, or ray-summ did not write it: copy it again.") from error
        if is_newer:
            raise UserError(f"{self} has format {values['format_version']}, newer than this ray-summ: upgrade it.")
        return values

    def write_bytes(self, data: bytes) -> None:
        """Readers see the whole file or none of it. Object stores give that; on a disk a rename does."""
        if not self.is_local:
            with self.filesystem.open_output_stream(self.path, compression=None) as stream:
                stream.write(data)
            return
        partial = Path((self.parent / f"_partial-{uuid.uuid4().hex}").path)
        try:
            with partial.open("wb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            partial.replace(self.path)
        finally:
            partial.unlink(missing_ok=True)

    def write_json(self, value: Any) -> None:
        self.write_bytes(json.dumps(value, indent=2, ensure_ascii=False).encode() + b"\n")

    @contextmanager
    def reading_folder(self) -> Iterator[Path]:
        """This folder on the local disk, for libraries that take only paths."""
        if self.is_local:
            yield Path(self.path)
            return
        with tempfile.TemporaryDirectory() as folder:
            fs.copy_files(self.path, folder, source_filesystem=self.filesystem)
            yield Path(folder)

    @contextmanager
    def writing_folder(self) -> Iterator[Path]:
        """An empty local folder whose files replace this folder's when the block ends without an error."""
        self.parent.make_folder()
        staging = Path(self.parent.path, f"_partial-{self.name}") if self.is_local else Path(tempfile.mkdtemp())
        shutil.rmtree(staging, ignore_errors=True)
        staging.mkdir()
        try:
            yield staging
            self.remove()
            if self.is_local:
                staging.rename(self.path)
            else:
                self.make_folder()
                fs.copy_files(str(staging), self.path, destination_filesystem=self.filesystem)
        finally:
            shutil.rmtree(staging, ignore_errors=True)

    @contextmanager
    def adding_files(self) -> Iterator[Path]:
        """A local folder whose files join this folder's: at once on a disk, and otherwise when the block ends."""
        self.make_folder()
        if self.is_local:
            yield Path(self.path)
            return
        with tempfile.TemporaryDirectory() as folder:
            yield Path(folder)
            fs.copy_files(folder, self.path, destination_filesystem=self.filesystem)

    def copy_folder_to(self, target: "Location", last: str) -> None:
        """The file `last` marks a whole copy, since object stores cannot rename a folder."""
        with self.reading_folder() as source, target.writing_folder() as folder:
            shutil.copytree(source, folder, dirs_exist_ok=True)
            (folder / last).unlink()
        (target / last).write_bytes((self / last).read_bytes())


def read_parquet(file: Location, columns: list[str] | None = None) -> pa.Table:
    with file.filesystem.open_input_file(file.path) as stream:
        return pq.ParquetFile(stream).read(columns, use_threads=False)


def parquet_bytes(table: pa.Table) -> bytes:
    buffer = pa.BufferOutputStream()
    pq.write_table(table, buffer, compression="zstd")
    return buffer.getvalue().to_pybytes()
