"""A sweep's folder: which trials have ended, and the winner's model. It, not Tune, is what a sweep resumes from."""

import hashlib
import json
import re
from typing import Any

from ray_summ.errors import UserError
from ray_summ.models.folders import MANIFEST as MODEL_MANIFEST
from ray_summ.reports.sweep_results import Outcome, winner_of
from ray_summ.stages.homes import require_empty
from ray_summ.storage import Location
from ray_summ.training.sweep_plan import SEED, PlannedTrial, SweepPlan

MANIFEST, OUTCOME, PREDICTIONS = "_sweep.json", "trial.json", "predictions.jsonl"
FORMAT_VERSION = 1
RESUMABLE_FAILURES = 3
KEPT = (OUTCOME, PREDICTIONS, "recipe.yaml", "tensorboard")


def write_outcome(trial: Location, outcome: Outcome) -> None:
    trial.make_folder()
    (trial / OUTCOME).write_json({"format_version": FORMAT_VERSION, **vars(outcome)})


class SweepFolder:
    """`identity` is that of any one of the plan's trials. Only the keys that are or were swept may have changed."""

    def __init__(self, location: Location, plan: SweepPlan, identity: dict[str, Any]) -> None:
        self.location = location
        self.manifest: dict[str, Any] = {"settings": identity, "keys": [], "choose_by": plan.choose_by, "trials": {}}
        if (location / MANIFEST).exists():
            self.manifest = (location / MANIFEST).read_versioned(FORMAT_VERSION)
        else:
            require_empty(location)
        self.keys = self.manifest["keys"] = list(dict.fromkeys([*self.manifest["keys"], *plan.keys]))
        changed = [key for key, value in self.manifest["settings"].items() if identity.get(key) != value]
        changed = [key for key in changed if key not in (*self.keys, SEED)]
        changed += ["sweep.choose_by"] * (self.manifest["choose_by"] != plan.choose_by)
        if changed:
            raise UserError(f"{location} holds a sweep with another {changed[0]}: keep that, or give a new --output.")
        self._outcomes: dict[str, Outcome] = {}

    def enter(self, trial: PlannedTrial, identity: dict[str, Any]) -> str:
        """The trial's name. Equal settings give the same one, however they were asked for."""
        # A key that a later ray-summ adds must not make old trials look new.
        known = {
            key: value for key, value in identity.items() if key in self.manifest["settings"] or key in trial.variant
        }
        key = hashlib.sha256(json.dumps(known, sort_keys=True).encode()).hexdigest()[:10]
        words = re.sub(r"[^A-Za-z0-9.+-]+", "_", " ".join(str(value)[-24:] for value in trial.variant.values()))[:60]
        return self.manifest["trials"].setdefault(key, f"{words}_seed{identity[SEED]}_{key}".lstrip("._-"))

    def begin(self) -> None:
        self.location.make_folder()
        (self.location / MANIFEST).write_json(self.manifest | {"format_version": FORMAT_VERSION})

    def trial(self, name: str) -> Location:
        return self.location / "trials" / name

    def outcomes(self) -> dict[str, Outcome]:
        """Of the trials that have ended, in the order in which they were first asked for."""
        names = self.manifest["trials"].values()
        for name in names:
            if name not in self._outcomes and (file := self.trial(name) / OUTCOME).exists():
                values = file.read_versioned(FORMAT_VERSION)
                self._outcomes[name] = Outcome(**{key: values[key] for key in values if key != "format_version"})
        return {name: self._outcomes[name] for name in names if name in self._outcomes}

    def has_lost_model(self, name: str) -> bool:
        """Whether it is the winner, but its weights were deleted when a trial that has since been removed beat it."""
        if name != winner_of(self.outcomes()) or (self.trial(name) / "model" / MODEL_MANIFEST).exists():
            return False
        return self.manifest.get("model_of") != name or not (self.location / "model" / MODEL_MANIFEST).exists()

    def reopen(self, name: str) -> None:
        (self.trial(name) / OUTCOME).remove()
        self._outcomes.pop(name, None)

    def tidy(self, names: list[str] | None = None) -> None:
        """Moves the best model so far to `model/`, and deletes other ended trials' weights. Safe to repeat."""
        outcomes = self.outcomes()
        if (best := winner_of(outcomes)) and ((model := self.trial(best) / "model") / MODEL_MANIFEST).exists():
            model.copy_folder_to(self.location / "model", last=MODEL_MANIFEST)
            self.manifest["model_of"] = best
            self.begin()
            (model / MODEL_MANIFEST).remove()  # first, so that half a model is never copied
        # A fault may pass, so a few failed trials keep what they need to resume. One that diverged would do so again.
        failed = [name for name, outcome in outcomes.items() if outcome.error and "not finite" not in outcome.error]
        for name in set(names or outcomes) - set(failed[:RESUMABLE_FAILURES]):
            for child in self.trial(name).children():
                if child.name not in KEPT:
                    child.remove()
