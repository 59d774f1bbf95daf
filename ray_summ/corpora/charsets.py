"""Bytes to text."""

import logging

import chardet

from ray_summ.errors import UserError

logger = logging.getLogger(__name__)

SAMPLE_BYTES = 1 << 20

UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
# Only what Windows saves: with every known code page as a candidate, short texts are misread.
UNICODE_OR_WINDOWS = (*UNICODE, "cp1250", "cp1251", "cp1252", "cp932", "cp949", "gb18030")


def detect_encoding(data: bytes, name: str, candidates: tuple[str, ...] = UNICODE_OR_WINDOWS) -> str:
    found = chardet.detect(
        data, max_bytes=len(data) or 1, include_encodings=candidates, no_match_encoding="utf-8", compat_names=False
    )
    # `data` may be only the start of a file, whose first accent comes later.
    encoding = "utf-8" if found["encoding"] in (None, "ascii") else str(found["encoding"])
    if not encoding.startswith("utf"):
        # A code page is always a guess: UTF-8 with one damaged byte looks like one too.
        logger.warning("%s is not UTF-8, so it is read as %s. If letters look wrong, save it as UTF-8.", name, encoding)
    return encoding


def decode_text(data: bytes, name: str = "The input") -> str:
    """The text in `data`, without a byte-order mark and with its line ends as they are."""
    try:
        text = data.decode(detect_encoding(data, name))
    except UnicodeDecodeError as error:
        raise UserError(f"{name} is not readable text (byte {error.start}). Save it as plain text in UTF-8.") from error
    if "\0" in text:
        raise UserError(f"{name} holds binary data. Save it as plain text in UTF-8.")
    return text
