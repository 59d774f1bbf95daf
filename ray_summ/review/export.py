"""Blind, shuffled sheets for raters, and the key that says which system wrote what."""

import hashlib
import io
import json
import logging
import random
from collections.abc import Sequence
from typing import Any, NamedTuple

from xlsxwriter import Workbook

from ray_summ.corpora import Columns, Corpus
from ray_summ.errors import RowError, UserError
from ray_summ.evaluation import read_predictions, summaries_by_id
from ray_summ.metrics.tokens import tokenize
from ray_summ.review import BETTER, ITEM, KEY_FORMAT_VERSION, MISTAKEN, PREFERENCE, REASONS, WHO_DID_WHAT
from ray_summ.storage import Location
from ray_summ.text.documents import make_document
from ray_summ.text.words import count_words

log = logging.getLogger(__name__)

CELL_CHARACTERS = 32_767  # a spreadsheet's limit
HEADERS = {
    PREFERENCE: [ITEM, "source", "summary A", "summary B", BETTER, *REASONS],
    WHO_DID_WHAT: [ITEM, "source", "summary", MISTAKEN],
}
INSTRUCTIONS = {
    PREFERENCE: "Read the source. Type A or B for the better summary and put an x under each reason that applies.",
    WHO_DID_WHAT: "Read the source. Type yes if the summary gives an action or a statement to the wrong person.",
}
CHOICES = {BETTER: ["A", "B"], MISTAKEN: ["yes", "no"]}


class Item(NamedTuple):
    id: str
    source: str
    summaries: tuple[str, ...]  # of the two systems


def export(
    first: str,
    second: str,
    corpus: str,
    output: str,
    *,
    raters: int = 5,
    preference_items: int = 100,
    error_items: int = 50,
    max_jaccard: float = 0.8,
    max_source_words: int = 380,
    seed: int = 0,
    id_column: str | None = None,
    text_column: str | None = None,
) -> tuple[str, str]:
    """Returns where the sheets and the key are."""
    folder = Location.of(output)
    if folder.info().is_file or folder.children():
        raise UserError(f"{folder} holds other files, perhaps ratings: give --output a new or empty folder.")
    if Location.of(first) == Location.of(second):
        raise UserError(f"Both systems are {first}: give two different ones.")
    items = _items(
        [first, second], Corpus.open(corpus, Columns(text_column, id_column), split="test"), max_source_words
    )
    # Another study gets other codes, so that its sheets cannot be tallied with this key.
    settings = [items, raters, preference_items, error_items, max_jaccard, seed]
    draw = random.Random(hashlib.sha256(json.dumps(settings).encode()).digest())
    unlike = [item for item in items if jaccard(*item.summaries) <= max_jaccard]
    chosen = {
        PREFERENCE: _sample(unlike, preference_items, PREFERENCE, draw),
        WHO_DID_WHAT: _sample(items, error_items, WHO_DID_WHAT, draw),
    }
    key: dict[str, Any] = {}
    sheets = {
        f"{study}-{rater}.xlsx": _sheet(study, _rows(study, chosen[study], rater, key, draw))
        for study in chosen
        for rater in range(1, raters + 1)
        if chosen[study]
    }
    if not sheets:
        raise UserError("There is nothing to rate: ask for some items, or raise --max-jaccard.")
    (folder / "sheets").make_folder()
    (folder / "key.json").write_json({"format_version": KEY_FORMAT_VERSION, "systems": [first, second], "items": key})
    for name, sheet in sheets.items():
        (folder / "sheets" / name).write_bytes(sheet)
    return str(folder / "sheets"), str(folder / "key.json")


def jaccard(first: str, second: str) -> float:
    one, other = set(tokenize(first)), set(tokenize(second))
    return len(one & other) / len(one | other) if one or other else 1.0


def _items(systems: Sequence[str], corpus: Corpus, max_source_words: int) -> list[Item]:
    written = [summaries_by_id(read_predictions(system, None)) for system in systems]
    items = {}
    for record in corpus.records():
        if all(summaries := tuple(by_id.get(str(record.id), "") for by_id in written)):
            try:
                source = make_document(record).text.replace("\r\n", "\n")
            except RowError:
                continue
            if record.id in items:
                raise UserError(f"The id {record.id!r} is repeated in {corpus}: give each row its own.")
            if count_words(source) <= max_source_words and max(map(len, (source, *summaries))) <= CELL_CHARACTERS:
                items[record.id] = Item(str(record.id), source, tuple(" ".join(text.split()) for text in summaries))
    if not items:
        raise UserError(
            f"No row of {corpus} has both summaries and at most {max_source_words} words: "
            "check the ids, or raise --max-source-words."
        )
    return list(items.values())


def _sample(items: list[Item], count: int, study: str, draw: random.Random) -> list[Item]:
    if len(items) < count:
        log.warning(f"Only {len(items)} documents qualify for the {study} study, not {count}.")
    return draw.sample(items, min(count, len(items)))


def _rows(study: str, items: list[Item], rater: int, key: dict[str, Any], draw: random.Random) -> list[list[str]]:
    """Each rater has their own order, sides and codes, which are added to `key`."""
    if study == PREFERENCE:
        shown = [(item, draw.sample([0, 1], 2)) for item in items]
    else:
        shown = [(item, [system]) for item in items for system in (0, 1)]
    rows = []
    for item, systems in draw.sample(shown, len(shown)):
        # Consonants, which no spreadsheet takes for a number or a date.
        while (code := "".join(draw.choices("BCDFGHJKLMNPQRSTVWXZ", k=8))) in key:
            pass
        key[code] = {"study": study, "rater": rater, "id": item.id, "systems": systems}
        rows.append([code, item.source, *(item.summaries[system] for system in systems)])
    return rows


def _sheet(study: str, rows: list[list[str]]) -> bytes:
    buffer, header = io.BytesIO(), HEADERS[study]
    with Workbook(buffer, {"in_memory": True}) as workbook:
        sheet, wrapped = workbook.add_worksheet(study), {"text_wrap": True, "valign": "top"}
        text = workbook.add_format(wrapped | {"quote_prefix": True})  # still text after a rater has edited the cell
        sheet.write_string(0, 0, INSTRUCTIONS[study])
        sheet.write_row(1, 0, header, workbook.add_format(wrapped | {"bold": True}))
        sheet.freeze_panes(2, 0)
        for column, name in enumerate(header):
            sheet.set_column(column, column, 80 if name == "source" else 40 if name.startswith("summary") else 14)
            if name in CHOICES:
                choice = {"validate": "list", "source": CHOICES[name], "show_error": False}
                sheet.data_validation(2, column, len(rows) + 1, column, choice)
        for number, row in enumerate(rows, start=2):
            for column, cell in enumerate(row):
                sheet.write_string(number, column, cell, text)
    return buffer.getvalue()
