"""What each preset trades for speed."""

from dataclasses import dataclass

from ray_summ.errors import UserError

DEFAULT_PRESET = "balanced"


@dataclass(frozen=True)
class Preset:
    exact: bool  # float32, and with no controls the search of `transformers.generate`
    prune_margin: float
    most_beams: int | None = None
    most_characters: int | None = None  # of a source; the selector chooses which


PRESETS = {
    "exact": Preset(exact=True, prune_margin=float("inf")),
    "balanced": Preset(exact=False, prune_margin=4.5),
    "fast": Preset(exact=False, prune_margin=1.5, most_beams=2, most_characters=1300),
}


def find_preset(name: str) -> Preset:
    if name not in PRESETS:
        raise UserError(f"There is no preset {name!r}: choose {', '.join(PRESETS)}.")
    return PRESETS[name]
