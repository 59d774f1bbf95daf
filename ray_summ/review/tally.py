"""The raters' filled sheets to majorities, agreement and a sign test."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any
from unicodedata import normalize

from ray_summ.corpora.columns import plain_name
from ray_summ.corpora.formats import READERS
from ray_summ.corpora.listing import list_files
from ray_summ.corpora.table import BadRow
from ray_summ.errors import UserError
from ray_summ.metrics.significance import agreement, sign_test
from ray_summ.reports.score_table import aligned, number
from ray_summ.review import BETTER, ITEM, KEY_FORMAT_VERSION, MISTAKEN, PREFERENCE, REASONS, WHO_DID_WHAT
from ray_summ.storage import Location

YES_OR_NO = dict.fromkeys(("yes", "y", "true", "1", "x", "✓", "✔", "○"), True) | dict.fromkeys(
    ("no", "n", "false", "0", "-", "n/a", "none"), False
)
SIDES = {"a": 0, "b": 1, "summary a": 0, "summary b": 1}
COLUMNS = {plain_name(name): name for name in (ITEM, BETTER, MISTAKEN, *REASONS)}
Rating = tuple[Any, tuple[str, ...]]  # the answer, and the reasons ticked


def tally(sheets: Sequence[str], key: str) -> dict[str, Any]:
    known = Location.of(key).read_versioned(KEY_FORMAT_VERSION)
    if "items" not in known:
        raise UserError(f"{key} is not a key: give the key.json that review export wrote.")
    ratings: dict[str, Rating] = {}
    for file, cells in _rows(sheets, Location.of(key)):
        if (code := cells[ITEM].upper()) not in known["items"]:
            raise UserError(f"{file} has the item {cells[ITEM]!r}, which {key} lacks: give the key of these sheets.")
        rating = _rating(known["items"][code], cells, f"{file}, item {code}")
        if rating and ratings.setdefault(code, rating) != rating:
            raise UserError(f"Item {code} is rated twice, differently ({file}): give each rater's own sheet once.")
    if not ratings:
        raise UserError("The sheets hold no ratings: give the files that the raters filled.")
    found: dict[str, Any] = {"systems": known["systems"]}
    for study, count in ((PREFERENCE, _preference), (WHO_DID_WHAT, _who_did_what)):
        entries = {code: entry for code, entry in known["items"].items() if entry["study"] == study}
        if rated := [(entry, ratings[code]) for code, entry in entries.items() if code in ratings]:
            raters = len({entry["rater"] for entry, _ in rated})
            found[study] = {"raters": raters, "ratings": len(rated), "blank": len(entries) - len(rated)} | count(rated)
    return found


def describe_tally(found: dict[str, Any]) -> str:
    parts = []
    for study, measure in ((PREFERENCE, "preferred"), (WHO_DID_WHAT, "mistaken")):
        if figures := found.get(study):
            rows = [[study, *found["systems"]], [f"{measure}, by majority", *map(str, figures[measure])]]
            rows += [[f"ticks for {name}", *map(str, ticks)] for name, ticks in figures.get("reasons", {}).items()]
            agreed = figures["agreement"]
            parts.append(
                f"{aligned(rows)}\n{figures['items']} items, {figures['ties']} of them tied; {figures['ratings']} "
                f"ratings from {figures['raters']} raters, {figures['blank']} not given\n"
                f"sign test p = {figures['p_value']:.3g}; {number(agreed['pairs'], '.0%')} of pairs of raters agree, "
                f"Fleiss' kappa {number(agreed['kappa'], '.2f')}"
            )
    return "\n\n".join(parts)


def _rows(sheets: Sequence[str], key: Location) -> Iterator[tuple[str, dict[str, str]]]:
    for file in (file for location in sheets for file in list_files(location) if file.location != key):
        with READERS[file.suffix](file, lambda name: plain_name(name) in COLUMNS) as table:
            names = {name: COLUMNS[plain_name(name)] for name in table.names or () if plain_name(name) in COLUMNS}
            if ITEM not in names.values() or not {BETTER, MISTAKEN} & set(names.values()):
                raise UserError(f"{file} is not a rater's sheet: it needs the headings that review export wrote.")
            for row in table.rows:
                if isinstance(row, BadRow):
                    raise UserError(f"Cannot read {file}: {row.error.detail}.")
                cells = {column: normalize("NFKC", str(row.get(name, ""))).strip() for name, column in names.items()}
                if any(cells.values()):
                    yield file.name, cells


def _rating(entry: dict[str, Any], cells: dict[str, str], where: str) -> Rating | None:
    def answer(column: str, meanings: dict[str, Any]) -> Any:
        typed = cells.get(column, "")
        if typed and (plain := typed.casefold().rstrip(".")) not in meanings:
            raise UserError(f"{where}: {typed!r} under {column!r} is not one of {', '.join(meanings)}. Correct it.")
        return meanings[plain] if typed else None

    if entry["study"] == WHO_DID_WHAT:
        # A cross may mean "an error" or "not so".
        said = answer(MISTAKEN, {word: value for word, value in YES_OR_NO.items() if word.isalnum() and word != "x"})
        return None if said is None else (said, ())
    *listed, other = REASONS
    reasons = [reason for reason in listed if answer(reason, YES_OR_NO)]
    reasons += [other] * YES_OR_NO.get(cells.get(other, "").casefold() or "no", True)  # there, raters write their own
    side = answer(BETTER, SIDES)
    return None if side is None else (entry["systems"][side], tuple(reasons))


def _majority(votes: list[Any]) -> Any:
    answer, count = Counter(votes).most_common(1)[0]
    return answer if 2 * count > len(votes) else None


def _preference(rated: list[tuple[dict[str, Any], Rating]]) -> dict[str, Any]:
    votes, ticks = defaultdict(list), {reason: [0, 0] for reason in REASONS}
    for entry, (system, reasons) in rated:
        votes[entry["id"]].append(system)
        for reason in reasons:
            ticks[reason][system] += 1
    winners = Counter(map(_majority, votes.values()))
    return {
        "items": len(votes),
        "preferred": [winners[0], winners[1]],
        "ties": winners[None],
        "reasons": ticks,
        "p_value": sign_test(winners[0], winners[1]),
        "agreement": agreement(votes.values()),
    }


def _who_did_what(rated: list[tuple[dict[str, Any], Rating]]) -> dict[str, Any]:
    votes = defaultdict(list)
    for entry, (mistaken, _) in rated:
        votes[entry["id"], entry["systems"][0]].append(mistaken)
    verdicts = {item: _majority(answers) for item, answers in votes.items()}
    pairs = Counter((verdicts.get((row, 0)), verdicts.get((row, 1))) for row in {row for row, _ in verdicts})
    return {
        "items": len(votes),
        "mistaken": [sum(v is True for (_, by), v in verdicts.items() if by == system) for system in (0, 1)],
        "ties": sum(verdict is None for verdict in verdicts.values()),
        "p_value": sign_test(pairs[True, False], pairs[False, True]),  # on the documents where only one is mistaken
        "agreement": agreement(votes.values()),
    }
