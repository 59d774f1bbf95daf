"""Which dimensions of the input embedding carry the speaker (Naraki, Sakai and Hayashi)."""

import re
from typing import TYPE_CHECKING

from ray_summ.errors import UserError

if TYPE_CHECKING:
    from torch import Tensor

# A range of quarters, taken from the sine half and from the cosine half alike.
QUARTERS = {
    "whole": (0, 4),
    "former-half": (0, 2),
    "latter-half": (2, 4),
    "first-quarter": (0, 1),
    "second-quarter": (1, 2),
    "third-quarter": (2, 3),
    "fourth-quarter": (3, 4),
    "none": (0, 0),
}
PLACEMENTS = (*QUARTERS, "auto")
OWN_RANGES = re.compile(r"\d{1,6}-\d{1,6}(?:\+\d{1,6}-\d{1,6})*")


def check_placement(placement: str) -> str:
    if placement not in PLACEMENTS and not OWN_RANGES.fullmatch(placement):
        raise ValueError(f"choose {', '.join(PLACEMENTS)}, or ranges of dimensions such as 384-511+896-1023")
    return placement


def own_dimensions(placement: str, width: int) -> list[int]:
    """Both ends of a range belong to it, as in the paper's table."""
    ranges = [tuple(map(int, part.split("-"))) for part in placement.split("+")]
    if not all(first <= last < width for first, last in ranges):
        raise UserError(f"The placement {placement} does not fit the model: give rising ranges within 0-{width - 1}.")
    return sorted({dimension for first, last in ranges for dimension in range(first, last + 1)})


def placement_dimensions(placement: str, positions: "Tensor", sinusoidal: bool) -> list[int]:
    """`positions` is the encoder's position table, (positions, width)."""
    width = positions.shape[1]
    if placement not in PLACEMENTS:
        return own_dimensions(placement, width)
    half = width // 2
    if placement != "auto":
        first, last = QUARTERS[placement]
        chosen = list(range(first * half // 4, last * half // 4))
    else:
        variance = positions.detach().double().var(dim=0)
        if not sinusoidal:
            return sorted(variance.argsort(stable=True)[: width // 4].tolist())
        # A slow cosine varies far less than its sine, so they are ranked together.
        chosen = sorted((variance[:half] + variance[half : 2 * half]).argsort(stable=True)[: half // 4].tolist())
    return chosen + [half + dimension for dimension in chosen]
