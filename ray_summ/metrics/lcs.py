"""The union of longest common subsequences, for ROUGE-Lsum (Lin 2004, section 3.2)."""

from collections.abc import Iterable, Sequence


def union_lcs(reference: Sequence[str], candidates: Iterable[Sequence[str]]) -> list[str]:
    """The reference's tokens that lie on its LCS with any of the candidates."""
    positions: dict[str, int] = {}
    for index, token in enumerate(reference):
        positions[token] = positions.get(token, 0) | 1 << index
    union = 0
    for candidate in candidates:
        union |= _lcs_positions([positions.get(token, 0) for token in candidate], len(reference))
    return [token for index, token in enumerate(reference) if union >> index & 1]


def _lcs_positions(matches: Sequence[int], reference_length: int) -> int:
    """One bit for each reference position on the LCS. `matches[j]` has a bit wherever candidate token j occurs.

    The score depends on which LCS is chosen, and rapidfuzz's alignment is not rouge-score's. So this fills the table
    a column to an integer (Hyyrö 2004), then walks it back as rouge-score does.
    """
    all_rows = flat = (1 << reference_length) - 1  # a set bit: this row's LCS is no longer than the row's above
    columns = []
    for match in matches:
        if grows := flat & match:
            flat = ((flat + grows) | (flat - grows)) & all_rows
        columns.append(flat)

    chosen, rows = 0, all_rows
    for match, flat in zip(reversed(matches), reversed(columns), strict=True):
        # Climb to the nearest row that matches, or above which the LCS would get shorter.
        stops = (match | ~flat) & rows
        if not stops:
            break
        row = 1 << (stops.bit_length() - 1)
        if match & row:
            chosen |= row
            rows = row - 1
        else:
            rows = 2 * row - 1
    return chosen
