"""A checkpoint in int8, kept on disk. Loading it needs no transformers, and a machine's workers share its pages."""

import hashlib
import os
import zipfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import tokenizers
import torch
from filelock import FileLock
from torch.nn import functional as F

import ray_summ
from ray_summ.decoding.int8.bert import Bert
from ray_summ.decoding.int8.product import Int8, gelu
from ray_summ.decoding.int8.tile import HOST
from ray_summ.decoding.step_weights import Block, Norm, Stack, StepWeights
from ray_summ.models.generator import SearchSettings
from ray_summ.models.scorers import ScoringModel
from ray_summ.models.subwords import Tokenization

FILES_KEPT = 4
LOCK_SECONDS = 120
STORED: list[Any] = [
    gelu,
    F.relu,
    Bert,
    Block,
    Int8,
    Norm,
    ScoringModel,
    SearchSettings,
    Stack,
    StepWeights,
    Tokenization,
]
# What is stored depends on these sources, so a change to any of them converts again.
SOURCES = ("decoding/*.py", "decoding/int8/*.py", "models/*.py")
Stored = TypeVar("Stored")


def converted_once(revision: str, convert: Callable[[], Stored]) -> Stored:
    """`revision` names weights that never change."""
    digest = hashlib.sha256(f"{revision} {HOST} {tokenizers.__version__}".encode())
    for source in sorted(file for pattern in SOURCES for file in Path(ray_summ.__file__).parent.glob(pattern)):
        digest.update(source.read_bytes())
    try:
        file = Path(
            os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "ray-summ", f"{digest.hexdigest()[:32]}.pt"
        )
    except RuntimeError:  # the user has no home folder
        return convert()
    if (stored := _read(file)) is not None:
        return stored
    made = None
    # A read-only or full disk only costs time. Workers that start together wait for one to convert.
    with suppress(OSError), FileLock(file.with_name("converting.lock"), timeout=LOCK_SECONDS):
        if (stored := _read(file)) is not None:
            return stored
        made = convert()
        _write(made, file)
    return _read(file) or made or convert()


def _read(file: Path) -> Stored | None:
    with suppress(Exception), zipfile.ZipFile(file) as archive:  # absent or damaged, so it is made again
        if archive.testzip() is None:
            with suppress(OSError):
                file.touch()
            with torch.serialization.safe_globals(STORED):
                return torch.load(file, mmap=True, weights_only=True)
    return None


def _write(made: object, file: Path) -> None:
    partial = file.with_name("converting.partial")
    try:
        with suppress(RuntimeError):  # how torch reports a full disk
            torch.save(made, partial)
            partial.replace(file)
    finally:
        partial.unlink(missing_ok=True)
    by_age = sorted((old for old in file.parent.iterdir() if old.suffix != ".lock"), key=os.path.getmtime)
    for old in by_age[:-FILES_KEPT]:
        old.unlink()
