"""The service's batches on storage: a folder for each, with its input, its state and its output."""

import re
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

from ray_summ.errors import UserError
from ray_summ.serving.schemas import Batch
from ray_summ.storage import Location

STATE = "batch.json"  # written first and deleted last, so that no document is ever stored without an expiry
FORMAT_VERSION = 1
ID = "^[0-9a-f]{32}$"


class BatchStore:
    def __init__(self, home: Location) -> None:
        self.home = home

    def receive(self, batch_id: str, file: IO[bytes], suffix: str) -> None:
        with (self.home / batch_id).adding_files() as folder, Path(folder, f"input{suffix}").open("wb") as copy:
            shutil.copyfileobj(file, copy)

    def input(self, batch_id: str) -> Location:
        return next(child for child in (self.home / batch_id).children() if child.name.startswith("input"))

    def output(self, batch_id: str) -> Location:
        return self.home / batch_id / "output"

    def save(self, batch: Batch, options: dict[str, Any]) -> None:
        (folder := self.home / batch.id).make_folder()
        if folder.is_local:
            Path(folder.path).chmod(0o700)
        values = {"format_version": FORMAT_VERSION, "batch": batch.model_dump(), "options": options}
        (self.home / batch.id / STATE).write_json(values)

    def load(self) -> Iterator[tuple[Batch, dict[str, Any]]]:
        for folder in (folder for folder in self.home.children() if re.fullmatch(ID, folder.name)):
            with suppress(UserError, ValueError, KeyError):  # not ours, or damaged: it is left alone
                values = (folder / STATE).read_versioned(FORMAT_VERSION)
                yield Batch(**values["batch"]), values["options"]

    def results(self, batch_id: str) -> Iterator[bytes]:
        return (part.read_bytes() for part in self.output(batch_id).children() if part.name.startswith("part-"))

    def delete(self, batch_id: str) -> None:
        for child in (self.home / batch_id).children():
            if child.name != STATE:
                child.remove()
        (self.home / batch_id).remove()
