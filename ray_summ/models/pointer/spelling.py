"""Lower-cased tokens back to text, with the casing and the spacing of the source."""

import re
from collections import Counter
from functools import cached_property

from ray_summ.models.pointer.vocabulary import RESERVED, Vocabulary
from ray_summ.text.tokens import Tokens
from ray_summ.text.words import UNSPACED_SCRIPTS, has_words

SENTENCE_ENDS = frozenset(".!?。！？")
JOINS_PREVIOUS = re.compile(rf"[.,;:!?%)\]}}”’…。、！？]|n't$|'(?:s|re|ve|ll|d|m)$|[{UNSPACED_SCRIPTS}]")
JOINS_NEXT = re.compile(rf"[(\[{{“‘$£€¥#@。、{UNSPACED_SCRIPTS}]")
LONGEST_CONTEXT = 3


class Speller:
    """A token is spelled as it is where the source has the longest run of the same tokens before it."""

    def __init__(self, text: str, source: Tokens, ids: list[int], vocabulary: Vocabulary) -> None:
        self.ids, self.vocabulary = ids, vocabulary
        self.forms = dict(zip(ids, source.forms, strict=True))
        self.surfaces = [text[start:end] for start, end in source.spans]
        self.spaced = [start == 0 or text[start - 1].isspace() for start, _ in source.spans]
        stops = Counter(spaced for form, spaced in zip(source.forms, self.spaced, strict=True) if form in (".", ","))
        self.is_cased = self.surfaces != [surface.lower() for surface in self.surfaces]
        # Where the source has no punctuation to tell by, capitals suggest raw text.
        self.is_tokenised = stops[True] > stops[False] if stops else not self.is_cased and text.isascii()

    @cached_property
    def _ends(self) -> dict[tuple[int, ...], int]:
        """Where each short run of tokens ends: the first such place within a sentence, or else the first of all."""
        ids = tuple(self.ids)
        worst_first = sorted(range(len(ids)), key=self._opens_sentence)[::-1]
        return {ids[at - run : at + 1]: at for run in range(LONGEST_CONTEXT + 1) for at in worst_first if run <= at}

    def __call__(self, before: tuple[int, ...], token: int) -> str:
        if token < RESERVED:
            return ""
        previous = self._form(before[-1])
        position, run = self._best_position(before, token)
        form = self._form(token)
        if position is not None and run:
            # A quotation mark that closes in the source may open here.
            is_spaced = self._is_spaced(before, previous, form) if '"' in (previous, form) else self.spaced[position]
            return " " * is_spaced + self.surfaces[position]
        surface = form if position is None else self._within_sentence(position)
        opens_sentence = not previous or previous in SENTENCE_ENDS
        if self.is_cased and (form == "i" or (opens_sentence and surface.islower())):
            surface = surface[0].upper() + surface[1:]
        return " " * self._is_spaced(before, previous, form) + surface

    def _form(self, token: int) -> str:
        return "" if token < RESERVED else self.forms.get(token) or self.vocabulary.words[token - RESERVED]

    def _best_position(self, before: tuple[int, ...], token: int) -> tuple[int | None, int]:
        for run in range(min(LONGEST_CONTEXT, len(before)), -1, -1):
            if (position := self._ends.get((*before[len(before) - run :], token))) is not None:
                return position, run
        return None, 0

    def _opens_sentence(self, position: int) -> bool:
        return position == 0 or (not has_words(previous := self.surfaces[position - 1]) and previous not in ",;(")

    def _within_sentence(self, position: int) -> str:
        """A capital that the word may owe to opening a sentence is dropped if the word is a common one."""
        surface = self.surfaces[position]
        is_common = self.ids[position] < min(300, len(self.vocabulary))
        return surface.lower() if self._opens_sentence(position) and is_common and surface.istitle() else surface

    def _is_spaced(self, before: tuple[int, ...], previous: str, form: str) -> bool:
        if self.is_tokenised:
            return True
        for quote in {previous, form} & {'"', "'"}:
            if sum(self._form(token) == quote for token in before) % 2:  # just inside the quotation, at either end
                return False
        return not (JOINS_PREVIOUS.match(form) or JOINS_NEXT.fullmatch(previous))
