"""A table with a row for each message, sorted on Ray Data into one record for each conversation."""

import math
import pickle
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import UTC, date, datetime
from functools import partial
from itertools import groupby
from operator import itemgetter
from typing import Any

import pyarrow as pa
import ray.data

from ray_summ.corpora.cells import as_id, as_turn, is_missing
from ray_summ.errors import RowError, UserError
from ray_summ.records import MAX_DOCUMENT_CHARACTERS, Record
from ray_summ.stages.progress import reading
from ray_summ.stages.spool import Unit, read_unit, write_spool
from ray_summ.storage import Location

PIECE_MESSAGES = 65_536
_CLOCK = re.compile(r"(\d{1,3}):(\d\d)(?::(\d\d(?:[.,]\d+)?))?")
FIRST_FOUND = ("query", "words", "max_words", "sentences", "error")
SORTED_BY = ["group", "order", "remainder", "row"]


def conversations(messages: Iterable[Record], ordered: bool, scratch: Location, on_ray: bool) -> Iterator[Record]:
    """Each message's `kept` starts with its group and its order, and its `speaker` is who wrote it.

    A conversation takes each control from the first message that has it, and its kept cells from the first of all.
    """
    units = [
        piece.rows for piece in reading(write_spool(map(partial(_keyed, ordered), messages), scratch, PIECE_MESSAGES))
    ]
    if not units:
        return
    if on_ray:
        pieces = ray.data.from_items([vars(unit) for unit in units], override_num_blocks=len(units))
        keyed = pieces.map_batches(partial(_sortable, scratch), batch_size=None, batch_format="pyarrow")
        keyed.context.execution_options.preserve_order = True
        tables = keyed.sort(SORTED_BY).iter_batches(batch_size=4096, batch_format="pyarrow")
    else:  # the service's uploads are small, and its replicas may hold every CPU
        whole = pa.concat_tables(_sortable(scratch, pa.Table.from_pylist([vars(unit)])) for unit in units)
        tables = whole.sort_by([(name, "ascending") for name in SORTED_BY]).to_batches(4096)
    rows = (
        row for table in tables for row in zip(*table.select(["group", "message"]).to_pydict().values(), strict=True)
    )
    for _, group in groupby(rows, key=itemgetter(0)):
        yield _conversation(pickle.loads(message) for _, message in group)
    scratch.remove()


def _keyed(ordered: bool, message: Record) -> Record:
    """Here, on the driver, an order that cannot be read stops the job with one line."""
    group, order, *kept = message.kept
    if message.error and message.error.reason == "malformed_row":  # some conversation would silently lack it
        raise UserError(f"A message cannot be read, so its conversation is unknown: {message.error.detail}.")
    error, rank = message.error, (0.0, 0.0)
    key: Any = None  # stays so for a message of no conversation, whose row has no id
    try:
        key = as_id(group.strip() if isinstance(group, str) else group)
        if key is None:
            raise RowError("no_group", f"the message in row {message.id} belongs to no conversation")
        if ordered and is_missing(order):
            raise RowError("no_order", f"the message in row {message.id} has no place in its conversation")
    except RowError as problem:
        error = error or problem
    if error is None and ordered:
        rank = _rank(order)
    time = None if not ordered or error or _is_number(order) else str(order)
    return replace(message, id=key, error=error, kept=(isinstance(key, int), list(rank), time, *kept))


def _sortable(scratch: Location, block: pa.Table) -> pa.Table:
    unit = Unit(**block.to_pylist()[0])
    messages, rows = read_unit(scratch, unit), range(unit.start, unit.stop)
    # Numbers sort as numbers, and a message of no conversation stays alone.
    groups = [
        f"~{row:015d}" if message.id is None else _padded(str(message.id))
        for message, row in zip(messages, rows, strict=True)
    ]
    columns = [groups, *zip(*(message.kept[1] for message in messages), strict=True), rows, map(pickle.dumps, messages)]
    return pa.table(list(map(pa.array, columns)), names=[*SORTED_BY, "message"])


def _padded(key: str) -> str:
    return f"={len(key) * key.isdigit():03d}{key}"


def _conversation(messages: Iterator[Record]) -> Record:
    whole, turns, characters = None, [], 0
    for message in messages:
        is_integer, _, time, *kept = message.kept
        whole = whole or Record(int(message.id) if is_integer else message.id, kept=tuple(kept))
        found = {name: value for name in FIRST_FOUND if not getattr(whole, name) and (value := getattr(message, name))}
        whole = replace(whole, **found) if found else whole
        characters += len(message.text)
        if message.text and characters <= MAX_DOCUMENT_CHARACTERS:
            turns.append(as_turn(message.speaker, message.text, time))
    assert whole
    if characters > MAX_DOCUMENT_CHARACTERS:
        detail = f"the conversation has {characters:,} characters; the limit is {MAX_DOCUMENT_CHARACTERS:,}"
        return replace(whole, error=RowError("too_long", detail))
    return whole if whole.error else replace(whole, turns=tuple(turns))


def _is_number(order: Any) -> bool:
    try:
        return math.isfinite(float(order))
    except (TypeError, ValueError, OverflowError):
        return False


def _rank(order: Any) -> tuple[float, float]:
    """With what a float loses of a long number."""
    if _is_number(order):
        return float(order), float(int(order) - int(float(order))) if str(order).isdigit() else 0.0
    text = order.isoformat() if isinstance(order, date) else str(order).strip()
    if clock := _CLOCK.fullmatch(text):
        # Two parts are minutes and seconds beside three, and hours and minutes are in the same order as those.
        parts = [float(part.replace(",", ".")) for part in clock.groups() if part]
        return sum(part * 60**place for place, part in enumerate(reversed(parts))), 0.0
    try:
        moment = datetime.fromisoformat(text.removesuffix(" UTC"))
    except ValueError:
        raise UserError(
            f"Cannot order messages by {text[:40]!r}: write numbers, or times as 2024-03-12 14:05. "
            "Without --order-by they keep the files' order."
        ) from None
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp(), 0.0
