"""The service's batches on storage: a folder for each, with its input, its state and its output."""

import re
import secrets
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from ray_summ.serving.schemas import Batch
from ray_summ.storage import Location

STATE = "batch.json"  # written last, so a folder without it is an upload that broke off
FORMAT_VERSION = 1
ID = "^[0-9a-f]{32}$"


class BatchStore:
    def __init__(self, home: Location) -> None:
        self.home = home

    def receive(self, file: IO[bytes], suffix: str) -> str:
        """Returns the new batch's id."""
        batch_id = secrets.token_hex(16)
        self.home.make_folder()
        with (self.home / batch_id).adding_files() as folder:
            folder.chmod(0o700)
            with Path(folder, f"input{suffix}").open("wb") as copy:
                shutil.copyfileobj(file, copy)
        return batch_id

    def input(self, batch_id: str) -> Location:
        return next(child for child in (self.home / batch_id).children() if child.name.startswith("input"))

    def output(self, batch_id: str) -> Location:
        return self.home / batch_id / "output"

    def save(self, batch: Batch, options: dict[str, Any]) -> None:
        values = {"format_version": FORMAT_VERSION, "batch": batch.model_dump(), "options": options}
        (self.home / batch.id / STATE).write_json(values)

    def load(self) -> Iterator[tuple[Batch, dict[str, Any]]]:
        for folder in (folder for folder in self.home.children() if re.fullmatch(ID, folder.name)):
            if (folder / STATE).exists():
                values = (folder / STATE).read_versioned(FORMAT_VERSION)
                yield Batch(**values["batch"]), values["options"]
            else:
                folder.remove()

    def results(self, batch_id: str) -> Iterator[bytes]:
        return (part.read_bytes() for part in self.output(batch_id).children() if part.name.startswith("part-"))

    def delete(self, batch_id: str) -> None:
        (self.home / batch_id / STATE).remove()
        (self.home / batch_id).remove()
