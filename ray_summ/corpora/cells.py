"""One cell's value, as the type that a record needs, or a `RowError`."""

import re
from typing import Any

from ray_summ.errors import RowError
from ray_summ.records import MAX_DOCUMENT_CHARACTERS

Turns = tuple[tuple[str, ...], ...]

SPEAKER_KEYS = ("speaker", "name", "author", "sender", "sender_name", "speaker_id", "from", "user", "role")
_TIME_KEYS = ("time", "timestamp", "start", "date")
_SPEECH_KEYS = ("text", "content", "utterance", "message", "value")
_MS_MARCO_NO_ANSWER = "No Answer Present."
# A spreadsheet or a column with gaps writes 30 as 30.0.
_WHOLE_NUMBER = re.compile(r"\s*\+?(\d{1,9})(?:[.,]0{1,2})?\s*")


def is_missing(value: Any) -> bool:
    # pandas writes a missing value as NaN, which differs from itself.
    return value is None or (not value.strip() if isinstance(value, str) else value != value)


def as_text(value: Any, part: str) -> str:
    if is_missing(value):
        return ""
    if not isinstance(value, str):
        raise RowError("not_text", f"the {part} is {type(value).__name__}, not text")
    if not value.isascii():
        try:
            value.encode()
        except UnicodeEncodeError as error:
            detail = f"character {error.start} of the {part} is not valid Unicode. Save the file as UTF-8"
            raise RowError("invalid_unicode", detail) from None
    return value


def as_id(value: Any) -> int | str | None:
    if isinstance(value, float) and value.is_integer():  # as pandas writes a column of integers with gaps
        value = int(value)
    if type(value) is int and -(2**63) <= value < 2**63:
        return value
    return None if is_missing(value) else as_text(str(value), "id")


def as_source(value: Any, speakers: Any = None) -> tuple[str, Turns]:
    """A text or, for a cell that lists them, turns. `speakers` is a list that runs beside the cell's."""
    text = ""
    turns: Turns = ()
    if not isinstance(value, list):
        text = as_text(value, "text")
    elif isinstance(speakers, list) and not any(isinstance(item, dict | list) for item in value):
        if len(speakers) != len(value):
            raise RowError("invalid_turns", f"there are {len(value)} utterances and {len(speakers)} speakers")
        turns = tuple(map(_as_turn, zip(speakers, value, strict=True)))
    elif any(isinstance(item, dict | list | tuple) for item in value):
        turns = tuple(map(_as_turn, value))
    else:
        text = "\n".join(filter(None, (as_text(item, "text") for item in value)))
    length = len(text) or sum(len(part) for turn in turns for part in turn)
    if length > MAX_DOCUMENT_CHARACTERS:
        raise RowError("too_long", f"the text has {length:,} characters; the limit is {MAX_DOCUMENT_CHARACTERS:,}")
    return text, turns


def as_references(value: Any) -> list[str]:
    texts = [as_text(item, "reference") for item in (value if isinstance(value, list) else [value])]
    return [text for text in texts if text and text != _MS_MARCO_NO_ANSWER]


def as_count(value: Any, part: str) -> int | None:
    if is_missing(value):
        return None
    number = _WHOLE_NUMBER.fullmatch(str(value))
    if number is None or int(number[1]) < 1:
        raise RowError("invalid_length", f"{part} must be a whole number above 0, not {repr(value)[:40]}")
    return int(number[1])


def as_turn(speaker: Any, speech: Any, time: Any = None) -> tuple[str, ...]:
    if isinstance(speaker, dict):  # as in exports that describe each author
        speaker = _first_filled(speaker, SPEAKER_KEYS)
    if isinstance(speech, list):  # a chat message's parts, some of which are images or tool calls
        parts = (part.get("text") if isinstance(part, dict) else part for part in speech)
        speech = "\n".join(filter(None, (as_text(part, "turn") for part in parts)))
    speaker, speech = (str(cell) if type(cell) in (int, float) and cell == cell else cell for cell in (speaker, speech))
    turn = as_text(speaker, "speaker").strip(), as_text(speech, "turn")
    return turn if is_missing(time) else (*turn, as_text(str(time), "time"))


def _as_turn(item: Any) -> tuple[str, ...]:
    if isinstance(item, dict):
        cells = {key.strip().casefold(): value for key, value in item.items()}
        if not any(key in cells for key in (*_SPEECH_KEYS, "tool_calls")):
            raise RowError("invalid_turns", f"a turn has none of the keys {', '.join(_SPEECH_KEYS)}")
        return as_turn(*(_first_filled(cells, keys) for keys in (SPEAKER_KEYS, _SPEECH_KEYS, _TIME_KEYS)))
    if isinstance(item, list | tuple) and len(item) == 2:
        return as_turn(*item)
    raise RowError("invalid_turns", "a turn is neither an object nor a pair of speaker and text")


def _first_filled(cells: dict[str, Any], keys: tuple[str, ...]) -> Any:
    return next((cells[key] for key in keys if not is_missing(cells.get(key))), None)
