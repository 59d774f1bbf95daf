"""A cheap identity for a corpus's data."""

import hashlib
from collections.abc import Sequence

from ray_summ.corpora.files import DataFile, naming_failures

MAX_HASHED_BYTES = 256 << 20


def describe_files(files: Sequence[DataFile]) -> list[tuple[str, str]]:
    """Each file's name, and its content's hash or, for a remote or large corpus, its size and time of change."""
    with naming_failures(files[0].location.parent):
        infos = files[0].location.filesystem.get_file_info([file.location.path for file in files])
    if files[0].location.is_local and sum(info.size or 0 for info in infos) <= MAX_HASHED_BYTES:
        return [(file.name, _content_hash(file)) for file in files]
    return [(file.name, f"{info.size} {info.mtime_ns}") for file, info in zip(files, infos, strict=True)]


def _content_hash(file: DataFile) -> str:
    with naming_failures(file), open(file.location.path, "rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
