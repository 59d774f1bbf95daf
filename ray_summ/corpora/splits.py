"""Choosing the training, validation or test part of a corpus."""

import json
import re

from ray_summ.corpora.files import DataFile, read_text
from ray_summ.errors import UserError

_SYNONYMS = dict.fromkeys(("val", "valid", "dev"), "validation")
_SPLIT_IN_NAME = re.compile(r"(?:^|[/_.-])(train|validation|valid|val|dev|test)(?:[/.]|-\d+-of-\d+)")


def full_name(split: str) -> str:
    return _SYNONYMS.get(split, split)


def files_of_split(files: list[DataFile], split: str, corpus: str) -> list[DataFile]:
    """Where the files' names deal all of them into several splits, those of `split`. Otherwise all."""
    splits = [full_name(found[1]) if (found := _SPLIT_IN_NAME.search(file.name)) else "" for file in files]
    if "" in splits or len(set(splits)) < 2:
        return files
    if full_name(split) not in splits:
        raise _no_such_split(corpus, split, sorted(set(splits)))
    return [file for file, name in zip(files, splits, strict=True) if name == full_name(split)]


def ids_of_split(split_file: str, split: str) -> frozenset[str]:
    try:
        splits = json.loads(read_text(split_file))
    except json.JSONDecodeError:
        splits = None
    if not isinstance(splits, dict) or not all(isinstance(ids, list) for ids in splits.values()):
        raise UserError(f'{split_file} is not a split file. Give JSON such as {{"train": [ids], "val": [ids]}}.')
    for name, ids in splits.items():
        if full_name(name) == full_name(split):
            return frozenset(map(str, ids))
    raise _no_such_split(split_file, split, list(splits))


def _no_such_split(where: str, split: str, splits: list[str]) -> UserError:
    return UserError(f"{where} has no split {split!r}. Choose one of: {', '.join(splits)}.")
