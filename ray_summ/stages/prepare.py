"""Prepare, on Ray Data: a corpus to Parquet shards of training examples."""

import hashlib
import os
import pickle
import uuid
from collections import Counter
from dataclasses import dataclass
from functools import partial
from typing import Any

import pyarrow as pa
import ray.data

from ray_summ.errors import UserError
from ray_summ.models.examples import ExampleMaker
from ray_summ.stages.cluster import connected, require_shared
from ray_summ.stages.homes import lasting, runs_home
from ray_summ.stages.prepare_worker import count_shard_words, examples_or_reason, write_shard
from ray_summ.stages.progress import Progress, by_reason, log, reading
from ray_summ.stages.spool import write_spool
from ray_summ.storage import Location, parquet_bytes
from ray_summ.training.recipe import Recipe
from ray_summ.training.recipe_files import DEFAULT_RECIPE, Overrides, load_recipe
from ray_summ.training.shards import FORMAT_VERSION, MANIFEST, WORD_COUNTS, ShardManifest
from ray_summ.training.splits import Split, open_splits
from ray_summ.training.task import Task
from ray_summ.training.tasks import make_task

SHARD_ROWS = 1024
# Raise this when parsing or tokenizing changes, so that shards made by older code are not reused.
EXAMPLES_REVISION = 2


@dataclass(frozen=True)
class PreparedSplit:
    folder: str
    rows: int
    dropped: dict[str, int]
    reused: bool


def prepare(
    recipe: "str | os.PathLike[str]" = DEFAULT_RECIPE,
    overrides: Overrides = (),
    *,
    output: "str | os.PathLike[str] | None" = None,
    address: str | None = None,
) -> dict[str, PreparedSplit]:
    """Writes the shards of the recipe's data below `output`, unless they are there."""
    settings = load_recipe(os.fspath(recipe), overrides)
    folder = lasting(output) if output else prepared_home(settings, None)
    preparation = Preparation(open_splits(settings.data), make_task(settings), folder)
    if preparation.is_done:
        return preparation.run()
    with connected(address):
        return preparation.run()


def prepared_home(recipe: Recipe, run: Location | None) -> Location:
    if recipe.data.prepared:
        return lasting(recipe.data.prepared)
    # A run that the user placed may be the only storage that the nodes share.
    return (run.parent if run else runs_home()) / "prepared"


class Preparation:
    """Making one finds the user's mistakes; only `run` needs Ray."""

    def __init__(self, splits: dict[str, Split], task: Task, home: Location) -> None:
        self.splits = {name: split for name, split in splits.items() if name in task.prepared_splits}
        self.task, self.folders = task, {}
        for name, split in self.splits.items():
            self.folders[name] = home / f"{name}-{_key(split, task.examples_identity(name))}"
            if not (self.folders[name] / MANIFEST).exists():
                _require_usable_row(split, task.example_maker(name))

    @property
    def is_done(self) -> bool:
        return all((folder / MANIFEST).exists() for folder in self.folders.values())

    def run(self) -> dict[str, PreparedSplit]:
        prepared = {}
        for name, folder in self.folders.items():
            reused = (folder / MANIFEST).exists()
            manifest = ShardManifest.read(folder) if reused else self._write(name, folder)
            notes = [f"{name}: {manifest.rows:,} examples {'reused from' if reused else 'in'} {folder}"]
            notes += [f"dropped {by_reason(manifest.dropped)}"] * bool(manifest.dropped)
            notes += [f"kept {by_reason(manifest.flagged)}"] * bool(manifest.flagged)
            log.info("; ".join(notes))
            prepared[name] = PreparedSplit(str(folder), manifest.rows, manifest.dropped, reused)
        return prepared

    def _write(self, name: str, folder: Location) -> ShardManifest:
        split, maker = self.splits[name], self.task.example_maker(name)
        folder.make_folder()
        require_shared(folder)
        # Two runs may prepare the same data at once. They write the same shards, each from a spool of its own.
        scratch = folder / f"_spool-{uuid.uuid4().hex}"
        try:
            units = [piece.rows for piece in reading(write_spool(split.records(), scratch, SHARD_ROWS))]
            pieces = ray.data.from_items([vars(unit) for unit in units], override_num_blocks=len(units))
            progress, done = Progress(f"prepare {name}", "rows"), 0
            shards: list[dict[str, Any]] = []
            for shard in pieces.map(partial(write_shard, pickle.dumps(maker), scratch, folder)).iter_rows():
                shards.append(shard)
                done += shard["read"]
                if len(units) > 1:
                    progress.update(done, units[-1].stop)
        finally:
            scratch.remove()
        flags = [field.name for field in maker.schema if field.type == pa.bool_()]
        manifest = ShardManifest(
            shards=sorted(shard["name"] for shard in shards if shard["rows"]),
            rows=sum(int(shard["rows"]) for shard in shards),
            dropped=dict(Counter(str(reason) for shard in shards for reason in shard["dropped"])),
            flagged=dict(+Counter({flag: sum(int(shard[flag]) for shard in shards) for flag in flags})),
        )
        if name == "train" and self.task.vocabulary_columns:
            _write_word_counts(folder, manifest.shards, self.task.vocabulary_columns)
        manifest.write(folder)
        return manifest


def _write_word_counts(folder: Location, shards: list[str], columns: tuple[str, ...]) -> None:
    counted = ray.data.from_items(shards, override_num_blocks=len(shards)).map_batches(
        partial(count_shard_words, folder, columns), batch_size=None, batch_format="pyarrow"
    )
    totals: Counter[str] = Counter()
    for counts in counted.iter_batches(batch_size=None, batch_format="pyarrow"):
        totals.update(dict(zip(*counts.to_pydict().values(), strict=True)))
    ranked = sorted(totals, key=lambda word: (-totals[word], word))
    table = pa.table({"word": ranked, "count": [totals[word] for word in ranked]})
    (folder / WORD_COUNTS).write_bytes(parquet_bytes(table))


def _key(split: Split, identity: str) -> str:
    settings = f"{FORMAT_VERSION} {EXAMPLES_REVISION} {split.corpus.fingerprint} {split.limit} {identity}"
    return hashlib.sha256(settings.encode()).hexdigest()[:16]


def _require_usable_row(split: Split, maker: ExampleMaker) -> None:
    reasons: Counter[str] = Counter()
    for record in split.records():
        if not isinstance(outcome := examples_or_reason(maker, record), str):
            return
        reasons[outcome] += 1
    raise UserError(f"{split.corpus} has no usable rows ({by_reason(reasons) or 'none at all'}): check its columns.")
