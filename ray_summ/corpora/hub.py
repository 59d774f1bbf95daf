"""Datasets on the Hugging Face hub, streamed at one revision."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from ray_summ.corpora.splits import full_name
from ray_summ.corpora.table import Table, Wanted
from ray_summ.errors import UserError

_NAME = re.compile(r"(?P<name>\w[\w.-]*/\w[\w.-]*)(?:(?::(?P<config>[\w.-]+))?:(?P<split>[\w.-]+))?", re.ASCII)
_FILE_SUFFIX = re.compile(r"\.[A-Za-z]\w*$")


@dataclass(frozen=True)
class HubDataset:
    name: str
    config: str | None
    split: str
    revision: str

    @classmethod
    def find(cls, location: str, default_split: str) -> "HubDataset | None":
        """The dataset at `location`. None, with no network call, where that looks like a path."""
        match = _NAME.fullmatch(location)
        if match is None or Path(location).exists():
            return None
        if not match["split"] and (_FILE_SUFFIX.search(location) or Path(location).parent.is_dir()):
            return None
        from huggingface_hub import HfApi

        with _explaining_failures(location):
            revision = HfApi().dataset_info(match["name"], timeout=30).sha
        split = match["split"] or default_split
        return cls(match["name"], match["config"], full_name(split) if split == "val" else split, str(revision))

    def __str__(self) -> str:
        return ":".join(filter(None, (self.name, self.config, self.split)))

    @contextmanager
    def open_table(self, wanted: Wanted) -> Iterator[Table]:
        import datasets

        with _explaining_failures(str(self)):
            rows = datasets.load_dataset(
                self.name, self.config, split=self.split, revision=self.revision, streaming=True
            )
            names = rows.column_names
            # Audio and images would be fetched and decoded.
            if names and (used := list(filter(wanted, names))):
                rows = rows.select_columns(used)
            yield Table(iter(rows), names)


@contextmanager
def _explaining_failures(location: str) -> Iterator[None]:
    try:
        yield
    except UserError:
        raise
    except Exception as error:  # the hub's libraries and their HTTP clients share no narrower class
        cause = " ".join(str(error).split())[:300].rstrip(".") or type(error).__name__
        raise UserError(
            f"Cannot read {location}: no such file, and as a hub dataset: {cause}. "
            "Check the path, or the name (owner/name, owner/name:split or owner/name:config:split) and the connection."
        ) from error
