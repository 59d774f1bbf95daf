"""Which writing system a text is in."""

import unicodedata

LETTERS_EXAMINED = 4000


def foreign_script(text: str) -> str | None:
    """The script's name, if most of the text's letters are not Latin."""
    if text.isascii():
        return None
    names = [unicodedata.name(letter, "UNNAMED") for letter in text[:LETTERS_EXAMINED] if letter.isalpha()]
    foreign = [name for name in names if "LATIN" not in name]
    return foreign[len(foreign) // 2].split()[0].title() if 2 * len(foreign) > len(names) else None
