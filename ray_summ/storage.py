"""Paths that may be local or in object storage."""

import errno
import io
import json
import os
import shutil
import tempfile
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow import fs
from tenacity import Retrying, retry_if_exception, stop_after_attempt, wait_exponential

from ray_summ.errors import StorageError, UserError, first_line

Result = TypeVar("Result")
READ_BYTES, FULL_DISK_BYTES = 2**20, 2**20
# What object stores answer, through pyarrow, when trying again cannot help.
LASTING_FAULTS = (
    "ACCESS_DENIED",
    "NO_SUCH_BUCKET",
    "INVALID_ACCESS_KEY_ID",
    "SIGNATURE_DOES_NOT_MATCH",
    "is a directory",
)


def _may_pass(error: BaseException) -> bool:
    if not isinstance(error, OSError) or isinstance(error, FileNotFoundError | PermissionError):
        return False
    if error.errno:
        return isinstance(error, ConnectionError | TimeoutError) or error.errno in (errno.EIO, errno.ESTALE)
    return not any(fault in str(error) for fault in LASTING_FAULTS)


_PATIENCE = Retrying(  # about half a minute
    retry=retry_if_exception(_may_pass), wait=wait_exponential(0.25), stop=stop_after_attempt(8), reraise=True
)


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
        return self.attempt("read", self.filesystem.get_file_info, self.path)

    def exists(self) -> bool:
        return self.info().type != fs.FileType.NotFound

    def listing(self) -> list[fs.FileInfo]:
        return self.attempt("list", self.filesystem.get_file_info, fs.FileSelector(self.path, allow_not_found=True))

    def children(self) -> list["Location"]:
        return [self / name for name in sorted(info.base_name for info in self.listing())]

    def make_folder(self) -> None:
        self.attempt("create the folder", self.filesystem.create_dir, self.path)

    def attempt(self, action: str, operation: Callable[..., Result], *arguments: Any, **options: Any) -> Result:
        """Tries again after a fault that may pass. Raises `StorageError`."""
        try:
            return _PATIENCE(operation, *arguments, **options)
        except OSError as error:
            cause = os.strerror(error.errno) if error.errno else first_line(error).rstrip(".")
            mend = ". Free some space, then run the same command again" * (error.errno in (errno.ENOSPC, errno.EDQUOT))
            raise StorageError(f"Cannot {action} {self}: {cause}{mend}.") from error

    def remove(self) -> None:
        def delete() -> None:
            with suppress(FileNotFoundError):
                (self.filesystem.delete_file if self.info().is_file else self.filesystem.delete_dir)(self.path)

        if self.exists():
            self.attempt("delete", delete)

    def open_reading(self) -> io.BufferedReader:
        """A read that fails is tried again from where it was, so one fault does not cost a long file."""
        file = self.attempt("read", self.filesystem.open_input_file, self.path)
        return io.BufferedReader(_PatientFile(self, file), READ_BYTES)

    def read_bytes(self) -> bytes:
        def read() -> bytes:
            with self.filesystem.open_input_stream(self.path, compression=None) as stream:
                return stream.read()

        return self.attempt("read", read)

    def read_json(self) -> Any:
        return json.loads(self.read_bytes())

    def read_versioned(self, latest: int) -> dict[str, Any]:
        """A JSON file of ours, which has a `format_version`."""
        try:
            values = self.read_json()
            is_newer = values["format_version"] > latest
        except (json.JSONDecodeError, UnicodeError, KeyError, TypeError) as error:
            raise UserError(f"{self} is damaged, or ray-summ did not write it: copy it again.") from error
        if is_newer:
            raise UserError(f"{self} has format {values['format_version']}, newer than this ray-summ: upgrade it.")
        return values

    def write_bytes(self, data: bytes) -> None:
        """Readers see the whole file or none of it. Object stores give that; on a disk a rename does."""
        self.attempt("write", self._write, data)

    def _write(self, data: bytes) -> None:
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

    def write_json(self, value: Any, indent: int | None = 2) -> None:
        self.write_bytes(json.dumps(value, indent=indent, ensure_ascii=False).encode() + b"\n")

    @contextmanager
    def reading_folder(self) -> Iterator[Path]:
        """This folder on the local disk, for libraries that take only paths."""
        if self.is_local:
            yield Path(self.path)
            return
        with tempfile.TemporaryDirectory() as folder:
            self.attempt("read", fs.copy_files, self.path, folder, source_filesystem=self.filesystem)
            yield Path(folder)

    @contextmanager
    def writing_folder(self) -> Iterator[Path]:
        """An empty local folder whose files replace this folder's when the block ends without an error."""
        self.parent.make_folder()
        staging = Path(self.parent.path, f"_partial-{self.name}") if self.is_local else Path(tempfile.mkdtemp())
        shutil.rmtree(staging, ignore_errors=True)
        self.attempt("write", staging.mkdir)
        try:
            try:
                yield staging
            except Exception as error:  # torch and safetensors each have their own way to say that the disk is full
                if shutil.disk_usage(staging).free < FULL_DISK_BYTES:
                    message = (
                        f"Cannot write {self}: the disk is full. Free some space, then run the same command again."
                    )
                    raise StorageError(message) from error
                raise
            for file in (path for path in staging.rglob("*") if self.is_local and path.is_file()):
                with file.open("rb") as written:  # or a power cut could leave a torn copy as the only one
                    self.attempt("write", os.fsync, written.fileno())
            self.remove()
            if self.is_local:
                staging.rename(self.path)
            else:
                self.make_folder()
                self._upload(str(staging))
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
            self._upload(folder)

    def _upload(self, folder: str) -> None:
        self.attempt("write", fs.copy_files, folder, self.path, destination_filesystem=self.filesystem)

    def copy_folder_to(self, target: "Location", last: str) -> None:
        """The file `last` marks a whole copy, since object stores cannot rename a folder."""
        with self.reading_folder() as source, target.writing_folder() as folder:
            shutil.copytree(source, folder, dirs_exist_ok=True)
            (folder / last).unlink()
        (target / last).write_bytes((self / last).read_bytes())


class _PatientFile(io.RawIOBase):
    def __init__(self, location: Location, file: pa.NativeFile) -> None:
        self.location, self.file, self.size, self.position = location, file, file.size(), 0

    def readable(self) -> bool:
        return True

    seekable = readable

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self.position = offset + (0, self.position, self.size)[whence]
        return self.position

    def readinto(self, buffer: Any) -> int:
        data = self._read(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def readall(self) -> bytes:
        return self._read(self.size)

    def close(self) -> None:
        self.file.close()
        super().close()

    def _read(self, count: int) -> bytes:
        count = min(count, self.size - self.position)
        data = self.location.attempt("read", self.file.read_at, count, self.position) if count > 0 else b""
        self.position += len(data)
        return data


def read_parquet(file: Location, columns: list[str] | None = None) -> pa.Table:
    with file.open_reading() as stream:
        return pq.ParquetFile(stream).read(columns, use_threads=False)


def parquet_bytes(table: pa.Table, **options: Any) -> bytes:
    buffer = pa.BufferOutputStream()
    pq.write_table(table, buffer, **{"compression": "zstd"} | options)
    return buffer.getvalue().to_pybytes()
