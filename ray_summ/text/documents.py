"""Checks what a caller or a corpus hands over, and makes a `Document` of it."""

from collections.abc import Iterable, Sequence

from ray_summ.errors import RowError, UserError
from ray_summ.records import MAX_DOCUMENT_CHARACTERS, Document, Record, Turn
from ray_summ.text.transcripts import chat_export_turns, subtitle_turns
from ray_summ.text.turns import parse_turns
from ray_summ.text.words import has_words


def make_document(source: str | Sequence[tuple[str, ...]] | Record | Document) -> Document:
    """Raises `RowError` with the reason "empty", "too_long" or "not_text", or a record's own error."""
    if isinstance(source, Record):
        if source.error is not None:
            raise source.error
        return make_document(source.turns or source.text)
    if isinstance(source, Document):
        _check_texts([source.text])
        return source
    if isinstance(source, str):
        _check_texts([source])
        subtitles = subtitle_turns(source)
        if (turns := chat_export_turns(source) if subtitles is None else subtitles) is None:
            return Document(source, parse_turns(source))
        _check_texts([turn.text for turn in turns])
        return Document(source, turns, has_markup=subtitles is not None)
    if isinstance(source, list | tuple):
        return _join_turns(source)
    raise RowError("not_text", f"got {type(source).__name__}; pass a string or a list of (speaker, text) pairs")


def require_some_document(records: Iterable[Record], corpus: str) -> None:
    """Reads only as far as the first row that can be summarized."""
    cause = None
    for record in records:
        try:
            make_document(record)
            return
        except RowError as error:
            cause = cause or f" (the first is {error})"
    raise UserError(f"{corpus} has no usable rows{cause or ''}: check which column holds the text.")


def _join_turns(pairs: Sequence[tuple[str, ...]]) -> Document:
    for number, pair in enumerate(pairs):
        if not (isinstance(pair, list | tuple) and len(pair) in (2, 3) and all(isinstance(part, str) for part in pair)):
            raise RowError("not_text", f"turn {number} is not two strings; pass each turn as (speaker, text)")
    _check_texts([said for _, said, *_ in pairs])
    lines, turns, line_start = [], [], 0
    for speaker, said, *time in pairs:
        speaker = speaker.strip()
        line = f"{speaker}: {said}" if speaker else said
        end = line_start + len(line)
        lines.append(line)
        turns.append(Turn(speaker, said, end - len(said), end, *time))
        line_start = end + 1
    text = "\n".join(lines)
    _check_texts([text])  # now with the names
    return Document(text, tuple(turns))


def _check_texts(texts: Sequence[str]) -> None:
    length = sum(map(len, texts))
    if length > MAX_DOCUMENT_CHARACTERS:
        raise RowError(
            "too_long",
            f"the document has {length:,} characters; split it into parts of {MAX_DOCUMENT_CHARACTERS:,} at most",
        )
    try:
        for text in texts:
            text.encode()
    except UnicodeEncodeError:
        raise RowError("not_text", "the document has a lone surrogate; save it as valid UTF-8") from None
    if not any(map(has_words, texts)):
        raise RowError("empty", "the document has no words; give some text to summarize")
