"""What each preset trades for speed."""

from dataclasses import dataclass

from ray_summ.errors import UserError

DEFAULT_PRESET = "balanced"


@dataclass(frozen=True)
class Preset:
    exact: bool  # float32, and with no controls the search of `transformers.generate`
    prune_margin: float


PRESETS = {
    "exact": Preset(exact=True, prune_margin=float("inf")),
    "balanced": Preset(exact=False, prune_margin=3.0),
}


def find_preset(name: str) -> Preset:
    if name not in PRESETS:
        raise UserError(f"There is no preset {name!r}: choose {' or '.join(PRESETS)}.")
    return PRESETS[name]
