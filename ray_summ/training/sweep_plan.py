"""From a recipe's `sweep` section to its trials. docs/sweeps.md describes each key."""

import math
import zlib
from dataclasses import dataclass
from itertools import product
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BeforeValidator, Field, NonNegativeFloat, NonNegativeInt, PositiveInt

from ray_summ.errors import UserError
from ray_summ.models.placements import PLACEMENTS
from ray_summ.training.recipe import FREE_KEYS, CommaSeparated, Recipe, Section, TransformerRecipe
from ray_summ.training.recipe_files import Overrides, dotted, make_recipe, overridden, recipe_values, validated

DEFAULT_SWEEP = "quickstart-sweep"
PLACEMENT, SEED = "model.placement", "train.seed"
MAX_TRIALS = 10_000
# Any other key changes what the validation loss is a mean of, or does not reach it.
KEYS_THAT_LOSS_RANKS = ("train.", "data.limit", PLACEMENT, "model.speaker_scale", "model.max_speakers", "model.dropout")
KEYS_OF_HELD_OUT_ROWS = ("data.val", "data.test", "data.eval_limit", "data.id_column", "data.reference_column")


def _by_key(value: Any) -> Any:
    return (
        {key: inner for key, inner in dotted(value).items() if inner is not None} if isinstance(value, dict) else value
    )


def _listed(value: Any) -> Any:
    if isinstance(value, str):
        return [None if part.strip() == "null" else part.strip() for part in value.split(",")]
    return value if isinstance(value, list | tuple) else [value]


Values = Annotated[tuple[Any, ...], BeforeValidator(_listed), Field(min_length=1)]


class SweepSettings(Section):
    grid: Annotated[dict[str, Values], BeforeValidator(_by_key)] = Field(default_factory=dict)
    range: Annotated[dict[str, Values], BeforeValidator(_by_key)] = Field(default_factory=dict)
    samples: PositiveInt = 8
    seeds: Annotated[tuple[NonNegativeInt, ...], CommaSeparated] = ()
    choose_by: Literal["auto", "loss", "rouge"] = "auto"
    early_stopping: bool = False
    gpus_per_trial: NonNegativeFloat | None = None
    trials_at_once: PositiveInt | None = None


class _SweepOnly(Section):
    sweep: SweepSettings


@dataclass(frozen=True)
class PlannedTrial:
    variant: dict[str, Any]  # the swept keys, but for the seed
    recipe: Recipe


@dataclass(frozen=True)
class SweepPlan:
    settings: SweepSettings
    trials: list[PlannedTrial]

    @property
    def keys(self) -> list[str]:
        return list(self.trials[0].variant)

    @property
    def loss_ranks_trials(self) -> bool:
        return all(key.startswith(KEYS_THAT_LOSS_RANKS) for key in self.keys)

    @property
    def choose_by(self) -> str:
        if self.settings.choose_by == "auto":
            return "loss" if self.loss_ranks_trials else "rouge"
        return self.settings.choose_by


def plan_sweep(name_or_path: str, overrides: Overrides = ()) -> SweepPlan:
    values = recipe_values(name_or_path, overrides)
    settings = validated(_SweepOnly, {"sweep": values.pop("sweep", None) or {}}).sweep
    grid = dict(settings.grid)
    seeds = grid.pop(SEED, settings.seeds)
    base, names_placement = make_recipe(values), PLACEMENT in dotted(overridden({}, overrides))
    if not (grid or settings.range or names_placement) and isinstance(base, TransformerRecipe):
        grid = {PLACEMENT: PLACEMENTS}
    _check_keys(grid, settings, seeds)
    draws = [_draws(key, bounds, settings.samples, base) for key, bounds in settings.range.items()]
    keys, trials = [*grid, *settings.range], {}
    for drawn, chosen, seed in product(
        list(zip(*draws, strict=True)) or [()], product(*grid.values()), seeds or [None]
    ):
        changes = dict(zip(keys, (*chosen, *drawn), strict=True)) | ({} if seed is None else {SEED: seed})
        recipe = make_recipe(overridden(values, changes))
        if not (recipe.data.val and recipe.data.test):
            raise UserError("A sweep chooses on data.val and reports on data.test: give both.")
        settled = dotted(recipe.model_dump(mode="json"))
        trials[recipe] = PlannedTrial({key: settled.get(key) for key in keys}, recipe)
    plan = SweepPlan(settings, list(trials.values()))
    if settings.early_stopping and not plan.loss_ranks_trials:
        raise UserError("Early stopping compares validation losses, which cannot rank these trials: turn it off.")
    return plan


def _check_keys(grid: dict[str, Any], settings: SweepSettings, seeds: tuple[Any, ...]) -> None:
    if not (grid or settings.range or seeds):
        raise UserError("There is nothing to sweep: add a key, such as sweep.grid.train.learning_rate=1e-3,4e-3.")
    for key in (*grid, *settings.range):
        if key in KEYS_OF_HELD_OUT_ROWS:
            raise UserError(f"Trials are compared on the same rows, so {key} cannot vary: run a sweep for each.")
        if key in FREE_KEYS:
            raise UserError(f"{key} says how a trial is run, not what it is: give it one value.")
        if key in settings.range and (key in grid or key == SEED):
            raise UserError(f"{key} has a range as well as a list: keep one. Seeds go in sweep.seeds.")
    count = math.prod(map(len, grid.values())) * (settings.samples if settings.range else 1) * max(len(seeds), 1)
    if count > MAX_TRIALS:
        raise UserError(f"The sweep has {count:,} trials: ask for {MAX_TRIALS:,} at most.")


def _draws(key: str, bounds: tuple[Any, ...], count: int, base: Recipe) -> list[float]:
    """More samples begin with the same ones, so that a larger sweep reuses a smaller one's trials."""
    is_logarithmic = bounds[2:] == ("log",)
    try:
        low, high = map(float, bounds[:2] if is_logarithmic else bounds)
        if not (0 if is_logarithmic else -math.inf) < low < high < math.inf:
            raise ValueError
    except (TypeError, ValueError):
        raise UserError(f"sweep.range.{key} is not a range: write LOW,HIGH, or LOW,HIGH,log above 0.") from None
    shares = np.random.default_rng(zlib.crc32(key.encode())).random(count)
    usual = dotted(base.model_dump()).get(key)
    is_whole = isinstance(usual, int) or (usual is None and all(str(bound).isdigit() for bound in bounds[:2]))
    high += is_whole
    points = low * (high / low) ** shares if is_logarithmic else low + (high - low) * shares
    return [int(point) if is_whole else float(f"{point:.3g}") for point in points]
