"""Files that hold one document each."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from ray_summ.corpora.charsets import decode_text
from ray_summ.corpora.files import DataFile
from ray_summ.corpora.table import BadRow, Row, Table, Wanted
from ray_summ.errors import RowError, StorageError, UserError

# Alone on its line, whichever line ends the file has.
_HIGHLIGHT = re.compile(r"(?<![^\r\n])@highlight[ \t]*(?![^\r\n])")


@contextmanager
def open_document(file: DataFile, wanted: Wanted) -> Iterator[Table]:
    yield Table(_only_row(file, file.name, lambda text: {"text": text}), ["id", "text"])


@contextmanager
def open_story(file: DataFile, wanted: Wanted) -> Iterator[Table]:
    # Without its suffix, a story's name is its id in the hub's copy of CNN/DailyMail.
    story_id = file.name[: file.name.lower().rindex(".story")]
    yield Table(_only_row(file, story_id, _story_cells), ["id", "article", "highlights"])


def _only_row(file: DataFile, row_id: str, cells_of: Callable[[str], dict[str, str]]) -> Iterator[Row]:
    try:
        with file.open_bytes() as stream:
            text = decode_text(stream.read(), file.name)
    except StorageError:
        raise
    except UserError as error:
        yield BadRow(RowError("unreadable_file", str(error)), {"id": row_id})
    else:
        yield {"id": row_id, **cells_of(text)}


def _story_cells(text: str) -> dict[str, str]:
    article, *highlights = _HIGHLIGHT.split(text)
    lines = (" ".join(highlight.split()) for highlight in highlights)
    return {"article": article.strip(), "highlights": "\n".join(filter(None, lines))}
