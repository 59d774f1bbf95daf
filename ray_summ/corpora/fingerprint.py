"""A cheap way to tell whether a file has changed."""

import hashlib
from typing import NamedTuple

from ray_summ.corpora.files import DataFile

MAX_HASHED_BYTES = 2**30  # for a remote file, a sixty-fourth of that


class Stamp(NamedTuple):
    size: int
    changed_at: int | None
    digest: str | None  # of its content, unzipped; None for a file too large to hash

    @property
    def identity(self) -> str:
        return self.digest or f"{self.size} {self.changed_at}"


def stamp_of(file: DataFile, earlier: Stamp | None = None) -> Stamp:
    """A file that has kept `earlier`'s size and time is not read. One that was only copied keeps its identity."""
    info = file.location.info()
    if earlier and (info.size, info.mtime_ns) == earlier[:2]:
        return earlier
    if (info.size or 0) > MAX_HASHED_BYTES // (1 if file.location.is_local else 64):
        return Stamp(info.size, info.mtime_ns, None)
    with file.open_bytes() as stream:
        return Stamp(info.size, info.mtime_ns, hashlib.file_digest(stream, "sha256").hexdigest()[:32])
