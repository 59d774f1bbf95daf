"""Which dimensions of the input embedding carry the speaker (Naraki, Sakai and Hayashi)."""

from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from torch import Tensor

Placement = Literal[
    "whole",
    "former-half",
    "latter-half",
    "first-quarter",
    "second-quarter",
    "third-quarter",
    "fourth-quarter",
    "none",
    "auto",
]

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


def placement_dimensions(placement: Placement, positions: "Tensor", sinusoidal: bool) -> list[int]:
    """`positions` is the encoder's position table, (positions, width)."""
    width = positions.shape[1]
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
