"""What a service is started with. docs/serving.md describes each setting."""

import hashlib
import os
import re
from pathlib import PurePath

from pydantic import Field, PositiveFloat, PositiveInt

from ray_summ.decoding.presets import DEFAULT_PRESET, find_preset
from ray_summ.errors import UserError
from ray_summ.model_choice import WITHOUT_WEIGHTS, choose_model
from ray_summ.models import DEFAULT_MODEL
from ray_summ.models.baselines import BASELINES
from ray_summ.models.folders import is_path, portable_name
from ray_summ.training.recipe import Section

API_KEY = "RAY_SUMM_API_KEY"
LEAST_KEY_CHARACTERS = 16
NO_SELECTOR = "none"


class HostedModel(Section):
    name: str  # all that a client knows of it
    model: str
    selector: str | None
    preset: str
    takes_controls: bool
    takes_query: bool
    needs_query: bool
    wants_gpu: bool


class ServiceSettings(Section):
    models: tuple[str, ...] = Field(default=(DEFAULT_MODEL,), min_length=1)
    preset: str = DEFAULT_PRESET
    selector: str | None = None
    threads: PositiveInt | None = None
    min_replicas: PositiveInt = 1
    max_replicas: PositiveInt | None = None
    max_queue: PositiveInt | None = None
    max_body_megabytes: PositiveFloat = 2
    max_upload_megabytes: PositiveFloat = 256
    max_batches: PositiveInt = 100
    keep_hours: PositiveFloat = 24
    storage: str | None = None

    def hosted(self) -> list[HostedModel]:
        """Checks each model, without loading it."""
        find_preset(self.preset)
        models = list(map(self._hosted, self.models))
        names = [model.name for model in models]
        if repeated := [name for name in names if names.count(name) > 1]:
            raise UserError(f"Two models are called {repeated[0]}: name them, as in --model NAME=MODEL.")
        return models

    def _hosted(self, given: str) -> HostedModel:
        named = re.fullmatch(r"([\w.-]+)=(.+)", given)
        model = named[2] if named else given
        selector = None if self.selector == NO_SELECTOR or model in BASELINES else self.selector
        with choose_model(model, selector, self.selector != NO_SELECTOR) as choice:
            abilities, wants_gpu = choice.abilities, choice.model is not None and not choice.model.is_recurrent
        takes_query = abilities.needs_query or (abilities.takes_controls and self.selector != NO_SELECTOR)
        path = PurePath(model)
        return HostedModel(
            name=named[1]
            if named
            else (path.parent if path.name == "model" else path).name
            if is_path(model)
            else model,
            model=model if model in WITHOUT_WEIGHTS else portable_name(model),
            selector=selector and portable_name(selector),
            preset=self.preset,
            takes_controls=abilities.takes_controls,
            takes_query=takes_query,
            needs_query=abilities.needs_query,
            wants_gpu=wants_gpu,
        )


def key_digest() -> bytes | None:
    """Only the digest travels through Ray, which shows its deployments' arguments."""
    if not (key := os.environ.get(API_KEY, "").strip()):
        return None
    if len(key) < LEAST_KEY_CHARACTERS:
        raise UserError(f"{API_KEY} is easy to guess: give it {LEAST_KEY_CHARACTERS} characters or more.")
    return hashlib.sha256(key.encode()).digest()
