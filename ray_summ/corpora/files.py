"""One stored file, opened as bytes or as text, gzipped or not."""

import gzip
import io
import os
import zlib
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any, TextIO

import pyarrow as pa

from ray_summ.corpora.charsets import SAMPLE_BYTES, UNICODE_OR_WINDOWS, decode_text, detect_encoding
from ray_summ.errors import UserError, first_line
from ray_summ.storage import Location


@dataclass(frozen=True)
class DataFile:
    location: Location
    name: str  # relative to the corpus's folder

    def __str__(self) -> str:
        return str(self.location)

    @property
    def suffix(self) -> str:
        return suffix_of(self.name)

    @contextmanager
    def open_bytes(self) -> Iterator[Any]:
        with naming_failures(self), self.location.open_reading() as stream:
            yield gzip.GzipFile(fileobj=stream) if _is_gzipped(self.name) else stream

    @contextmanager
    def open_text(self, encodings: tuple[str, ...] = UNICODE_OR_WINDOWS) -> Iterator[TextIO]:
        """Undecodable bytes arrive as lone surrogates, so they spoil their own row and no other."""
        with self.open_bytes() as stream:
            encoding = detect_encoding(stream.read(SAMPLE_BYTES), self.name, encodings)
        with self.open_bytes() as stream:
            yield io.TextIOWrapper(stream, encoding, errors="surrogateescape", newline="")


@contextmanager
def naming_failures(file: object) -> Iterator[None]:
    try:
        yield
    except (FileNotFoundError, NotADirectoryError) as error:
        raise no_such_file(file) from error
    except (OSError, EOFError, UnicodeError, zlib.error, pa.ArrowException) as error:
        cause = first_line(error).rstrip(".")
        raise UserError(f"Cannot read {file}: {cause}. Check that it is a whole, readable file.") from error


def no_such_file(location: object) -> UserError:
    return UserError(f"Cannot read {location}: no such file or folder. Check the path.")


def read_text(location: str | os.PathLike[str]) -> str:
    """The whole of a plain text file."""
    name = os.fspath(location)
    with naming_failures(name):
        # pyarrow cannot read a pipe, which is what a shell's <(command) names.
        data = Location.of(name).read_bytes() if "://" in name else Path(name).expanduser().read_bytes()
        return decode_text(gzip.decompress(data) if _is_gzipped(name) else data, name)


def open_lines(location: str) -> AbstractContextManager[TextIO]:
    """A text file too large to read whole."""
    return DataFile(Location.of(location), location).open_text(("ascii", "utf-8", "utf-8-sig"))


def suffix_of(name: str) -> str:
    """The one that says the format, so not `.gz`."""
    return PurePosixPath(name.lower().removesuffix(".gz")).suffix


def _is_gzipped(name: str) -> bool:
    return name.lower().endswith(".gz")
