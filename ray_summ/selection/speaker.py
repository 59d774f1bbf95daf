"""Which passages bear on one speaker: what they said, what they answered, and what names them."""

from collections.abc import Sequence

from ray_summ.errors import RowError
from ray_summ.models.selector import LEAST_WEIGHT
from ray_summ.records import Document
from ray_summ.text.names import Names, speakers_of
from ray_summ.text.passages import Passage

CONTEXT_WEIGHT = 0.3
ANSWERED_PASSAGES = 2  # before each of their turns; a "yes" means nothing without them
SPEAKERS_LISTED = 30


def find_speaker(document: Document, name: str) -> str:
    """By the whole name or a first name, in any case."""
    if not (speakers := speakers_of(document)):
        raise RowError("unknown_speaker", 'the text has no speakers; write each turn as "Name: text"')
    called = Names(speakers).speaker_called
    alike = {speaker for form, speaker in called.items() if form.casefold() == name.casefold()}
    if name in called or len(alike) == 1:
        return called.get(name) or alike.pop()
    listed = ", ".join(speakers[:SPEAKERS_LISTED]) + ", ..." * (len(speakers) > SPEAKERS_LISTED)
    raise RowError("unknown_speaker", f"no one speaker is called {name!r}; choose among {listed}")


def speaker_weights(document: Document, passages: Sequence[Passage], speaker: str) -> list[float]:
    names, weights = Names(speakers_of(document)), []
    for at, passage in enumerate(passages):
        if passage.speaker == speaker:
            weights.append(1.0)
            continue
        is_answered = any(later.speaker == speaker for later in passages[at + 1 : at + 1 + ANSWERED_PASSAGES])
        is_named = any(named == speaker for named, _ in names.mentions(passage.text))
        weights.append(CONTEXT_WEIGHT if is_answered or is_named else LEAST_WEIGHT)
    return weights
