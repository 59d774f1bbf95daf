"""The words that say what a text is about, roughly stemmed, in any script."""

import re
from itertools import pairwise

from ray_summ.text.words import UNSPACED_SCRIPTS

STEM_LETTERS = 6
_RUN = re.compile(rf"([^\W_{UNSPACED_SCRIPTS}]+)|([{UNSPACED_SCRIPTS}]+)")
# English only. In other languages, weighing by rarity does the same less sharply.
STOP_WORDS = frozenset(
    """a about after again all also am an and any are as at be because been before being but by can could d did didn do
    does doesn doing don for from get go going gonna got had has have he her here hers him his hmm how i if in into is
    isn it its just know like ll m me mean mm more most much my no not now of off oh ok okay on one only or other our
    out over re really right s said say says she should so some t than that the their them then there these they thing
    things think this those to too uh um up us ve very was we well were what when where which while who whom why will
    with would yeah yes you your""".split()  # noqa: SIM905
)


def terms_of(text: str) -> list[str]:
    """A script without spaces gives each pair of neighbouring characters."""
    terms = []
    for word, unspaced in _RUN.findall(text.casefold()):
        if unspaced:
            terms += list(map("".join, pairwise(unspaced))) or [unspaced]
        elif word not in STOP_WORDS:
            terms.append(word.removesuffix("s")[:STEM_LETTERS])
    return terms
