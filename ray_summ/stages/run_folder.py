"""A run's folder, which is never overwritten, and is resumed only by the run that began it."""

import os
import time
import uuid
from pathlib import Path
from typing import Any

from ray_summ.errors import UserError
from ray_summ.stages.homes import lasting, require_empty, runs_home
from ray_summ.storage import Location
from ray_summ.training.recipe import FREE_KEYS, Recipe
from ray_summ.training.recipe_files import dotted, recipe_text
from ray_summ.training.splits import Split

MANIFEST = "_run.json"
METRICS = "metrics.json"
FORMAT_VERSION = 1


def choose_run_folder(recipe_name: str, output: "str | os.PathLike[str] | None") -> Location:
    if output:
        return lasting(output)
    return runs_home() / f"{Path(recipe_name).stem}-{time.strftime('%Y%m%d-%H%M%S')}-{uuid.uuid4().hex[:4]}"


def check_run_folder(run: Location, recipe: Recipe, splits: dict[str, Split]) -> None:
    if (run / METRICS).exists():
        raise UserError(f"{run} holds a finished run: give --output a new folder.")
    if not (run / MANIFEST).exists():
        require_empty(run)
        return
    now, then = run_identity(recipe, splits), (run / MANIFEST).read_versioned(FORMAT_VERSION)["settings"]
    changed = [key for key in then if now.get(key) != then[key]]
    if changed and (run / "checkpoints").exists():
        raise UserError(f"{run} holds a run with another {changed[0]}: keep that, or give --output a new folder.")


def begin_run(run: Location, recipe: Recipe, splits: dict[str, Split]) -> None:
    run.make_folder()
    (run / MANIFEST).write_json({"format_version": FORMAT_VERSION, "settings": run_identity(recipe, splits)})
    (run / "recipe.yaml").write_bytes(recipe_text(recipe).encode())


def run_identity(recipe: Recipe, splits: dict[str, Split]) -> dict[str, Any]:
    sections = recipe.model_dump(mode="json")
    sections["data"] |= {name: split.corpus.fingerprint for name, split in splits.items()}
    return {key: value for key, value in dotted(sections).items() if key not in FREE_KEYS}
