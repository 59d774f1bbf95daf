"""A check of who did what: when two speakers exchange names, the summary's names should exchange with them."""

import re
from dataclasses import dataclass, replace
from itertools import pairwise

from ray_summ.errors import RowError
from ray_summ.records import Record
from ray_summ.text.documents import make_document
from ray_summ.text.names import Names, as_written, speakers_of

_COORDINATOR = re.compile(r"\s*(?:,|,? ?(?:and|&)|と)\s*")


@dataclass(frozen=True)
class NameSwap:
    names: Names
    other: dict[str, str]

    @classmethod
    def of(cls, record: Record) -> "NameSwap | None":
        """Between the first two speakers, if it has two."""
        try:
            speakers = speakers_of(make_document(record))
        except RowError:
            return None
        if len(speakers) < 2 or {"A", "I"} & set(speakers[:2]):  # these are words too
            return None
        return cls(Names(speakers), {speakers[0]: speakers[1], speakers[1]: speakers[0]})

    def applied(self, record: Record) -> Record:
        """Exchanged in what is said too, so that the dialogue stays the same but for the names."""
        turns = tuple(tuple(map(self._exchanged, turn)) for turn in record.turns)
        return replace(record, text=self._exchanged(record.text), turns=turns)

    def is_followed(self, summary: str, swapped_summary: str) -> bool | None:
        """Whether the first of the two to be named alone changes. None if either summary names neither alone."""
        before, after = self._first_alone(summary), self._first_alone(swapped_summary)
        return after != before if before and after else None

    def _exchanged(self, text: str) -> str:
        def exchange(name: re.Match[str]) -> str:
            if (speaker := self.names.speaker_called[name[0]]) not in self.other:
                return name[0]
            return self.other[speaker] if name[0] == speaker else as_written(self.other[speaker])

        return self.names.pattern.sub(exchange, text)

    def _first_alone(self, summary: str) -> str | None:
        """ "Ann and Bo" is right whichever is which."""
        mentions = list(self.names.mentions(summary))
        joined = set()
        for at, ((_, first), (_, second)) in enumerate(pairwise(mentions)):
            if _COORDINATOR.fullmatch(summary, first.end(), second.start()) and not summary.startswith(
                "'s", second.end()
            ):
                joined |= {at, at + 1}
        return next((name for at, (name, _) in enumerate(mentions) if name in self.other and at not in joined), None)
