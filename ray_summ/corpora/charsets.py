"""Bytes to text."""

import chardet

from ray_summ.errors import UserError

SAMPLE_BYTES = 1 << 20

UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
# Only what Windows saves: with every known code page as a candidate, short texts are misread.
UNICODE_OR_WINDOWS = (*UNICODE, "cp1250", "cp1251", "cp1252", "cp932", "cp949", "gb18030")


def detect_encoding(data: bytes, candidates: tuple[str, ...] = UNICODE_OR_WINDOWS) -> str:
    found = chardet.detect(
        data, max_bytes=len(data) or 1, include_encodings=candidates, no_match_encoding="utf-8", compat_names=False
    )
    return found["encoding"] or "utf-8"


def decode_text(data: bytes, name: str = "The input") -> str:
    """The text in `data`, without a byte-order mark and with its line ends as they are."""
    try:
        text = data.decode(detect_encoding(data))
    except UnicodeDecodeError as error:
        raise UserError(f"{name} is not readable text (byte {error.start}). Save it as plain text in UTF-8.") from error
    if "\0" in text:
        raise UserError(f"{name} holds binary data. Save it as plain text in UTF-8.")
    return text
