"""Reads a recipe by name or path, and applies dotted overrides."""

import copy
import difflib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ValidationError

from ray_summ.corpora import read_text
from ray_summ.decoding.presets import find_preset
from ray_summ.errors import UserError
from ray_summ.storage import Location
from ray_summ.training.recipe import PointerRecipe, Recipe, TransformerRecipe

DEFAULT_RECIPE = "quickstart"
BUILT_IN = Path(__file__).parent.parent / "recipes"

Overrides = Mapping[str, Any] | Sequence[str]
Settings = TypeVar("Settings", bound=BaseModel)


def recipe_names() -> list[str]:
    return sorted(path.stem for path in BUILT_IN.glob("*.yaml"))


def load_recipe(name_or_path: str, overrides: Overrides = ()) -> Recipe:
    """`overrides` are `key=value` strings, or a mapping from dotted keys to values."""
    values = _read(name_or_path)
    values.pop("sweep", None)  # a file that describes a sweep can be trained once too
    return make_recipe(overridden(values, overrides))


def recipe_values(name_or_path: str, overrides: Overrides) -> dict[str, Any]:
    return overridden(_read(name_or_path), overrides)


def overridden(values: dict[str, Any], overrides: Overrides) -> dict[str, Any]:
    values = copy.deepcopy(values)
    for key, value in _pairs(overrides):
        *sections, last = key.split(".")
        section = values
        for name in sections:
            if not isinstance(section.get(name), dict):
                section[name] = {}
            section = section[name]
        section[last] = value
    return values


def make_recipe(values: dict[str, Any]) -> Recipe:
    is_pointer = isinstance(values.get("model"), dict) and values["model"].get("kind") == "pointer"
    recipe: Recipe = validated(PointerRecipe, values) if is_pointer else validated(TransformerRecipe, values)
    find_preset(recipe.decode.preset)
    return recipe


def validated(kind: type[Settings], values: dict[str, Any]) -> Settings:
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        raise UserError(_explain(error.errors(), _keys(kind))) from None


def dotted(values: Mapping[str, Any]) -> dict[str, Any]:
    """Nested sections as one mapping from dotted keys."""
    flat: dict[str, Any] = {}
    for key, value in values.items():
        flat |= {f"{key}.{k}": v for k, v in dotted(value).items()} if isinstance(value, Mapping) else {key: value}
    return flat


def recipe_text(recipe: Recipe) -> str:
    return yaml.safe_dump(recipe.model_dump(mode="json"), sort_keys=False, allow_unicode=True)


def _read(name_or_path: str) -> dict[str, Any]:
    location = Location.of(BUILT_IN / f"{name_or_path}.yaml" if name_or_path in recipe_names() else name_or_path)
    if not location.info().is_file:
        raise UserError(f"There is no recipe {name_or_path!r}: give a YAML file or one of {', '.join(recipe_names())}.")
    try:
        values = yaml.safe_load(read_text(str(location)))
    except yaml.YAMLError as error:
        raise UserError(f"{name_or_path} is not valid YAML: {' '.join(str(error).split())}") from None
    if not isinstance(values, dict):
        raise UserError(f"{name_or_path} is not a recipe: it needs the sections data and model.")
    return values


def _pairs(overrides: Overrides) -> list[tuple[str, Any]]:
    if isinstance(overrides, Mapping):
        return [(key, str(value) if isinstance(value, Path) else value) for key, value in overrides.items()]
    pairs = []
    for override in overrides:
        key, equals, value = override.partition("=")
        if not equals:
            raise UserError(f"{override!r} is not an override: write key=value, such as train.epochs=1.")
        pairs.append((key.strip(), None if value in ("", "null") else value))
    return pairs


def _explain(problems: Sequence[Any], keys: list[str]) -> str:
    # A misspelt key is also why the right one is missing.
    problem = next((problem for problem in problems if problem["type"] == "extra_forbidden"), problems[0])
    key, value = ".".join(map(str, problem["loc"])), problem["input"]
    if problem["type"] == "extra_forbidden":
        while isinstance(value, dict) and value:
            inner, value = next(iter(value.items()))
            key += f".{inner}"
        alike = [known for known in keys if known.rpartition(".")[2] == key.rpartition(".")[2]]
        nearest = difflib.get_close_matches(key, alike or keys, n=1, cutoff=0)[0]
        return f"There is no key {key!r}: did you mean {nearest}?"
    if problem["type"] == "missing" or value is None:
        return f"The recipe needs {key}: add {key}=... to the command."
    return f"{key} is {value!r}: {problem['msg'].replace('Input should', 'it should').removeprefix('Value error, ')}."


def _keys(model: type[BaseModel]) -> list[str]:
    keys = []
    for name, field in model.model_fields.items():
        kind: Any = field.annotation
        is_section = isinstance(kind, type) and issubclass(kind, BaseModel)
        keys += [f"{name}.{key}" for key in _keys(kind)] if is_section else [name]
    return keys
