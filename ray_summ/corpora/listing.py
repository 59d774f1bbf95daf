"""The files that a path, folder or glob stands for."""

import logging
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase

from pyarrow import fs

from ray_summ.corpora.files import DataFile, naming_failures, no_such_file
from ray_summ.corpora.formats import READERS
from ray_summ.errors import UserError
from ray_summ.storage import Location

logger = logging.getLogger(__name__)

_WILDCARD = re.compile(r"[*?\[]")
_HIDDEN = ("_", ".", "~$")
_WHATSAPP_EXPORT = "_chat.txt"
_PAPERWORK = re.compile(r"(readme|licen[cs]e|copying)(\.\w+)?", re.IGNORECASE)
_FORMATS = f"Use {', '.join(READERS)}."


def list_files(path: str) -> list[DataFile]:
    location = Location.of(path)
    with naming_failures(path):
        kind = location.info().type
        if kind == fs.FileType.File:
            return [_single_file(location, path)]
        if kind == fs.FileType.Directory:
            found = list(_matches(location, []))
        elif wildcard := _WILDCARD.search(location.path):
            folder = location.path[: wildcard.start()].rpartition("/")[0]
            patterns = location.path[len(folder) + 1 :].split("/")
            location = Location(location.filesystem, folder, location.scheme)
            found = list(_matches(location, patterns))
            if not found:
                raise UserError(f"No file matches {path}. Check the pattern.")
        else:
            raise no_such_file(path)
    names = sorted({file.removeprefix(location.path).lstrip("/") for file in found})
    return _in_known_formats([DataFile(location / name, name) for name in names], path)


def _single_file(location: Location, path: str) -> DataFile:
    # The name as given tells the format: a link's target may have no suffix.
    file = DataFile(location, location.name if "://" in path else re.split(r"[/\\]", path)[-1])
    if file.suffix not in READERS:
        raise UserError(f"{path} has an unknown format. {_FORMATS}")
    return file


def _in_known_formats(files: list[DataFile], path: str) -> list[DataFile]:
    known = [file for file in files if file.suffix in READERS]
    if not known:
        raise UserError(f"{path} {'has no file in a known format' if files else 'is empty'}. {_FORMATS}")
    if others := [file.name for file in files if file.suffix not in READERS]:
        logger.warning("Skipping %d file(s) of unknown format in %s, such as %s", len(others), path, others[0])
    return known


def _matches(folder: Location, patterns: list[str]) -> Iterator[str]:
    """The paths of the files that match, one pattern a level. A folder that matches gives all its files."""
    pattern, *rest = patterns or ["*"]
    if pattern == "**":
        yield from _matches(folder, rest)
    for child in folder.listing():
        name = child.base_name
        hidden = name.startswith(_HIDDEN) and name != _WHATSAPP_EXPORT and not pattern.startswith(_HIDDEN)
        if hidden or _PAPERWORK.fullmatch(name) or not fnmatchcase(name, pattern):
            continue
        if child.type == fs.FileType.Directory:
            if not patterns and (folder / name / "_manifest.json").exists():  # a batch job's output
                continue
            yield from _matches(folder / name, patterns if pattern == "**" else rest)
        elif not rest:
            yield child.path
