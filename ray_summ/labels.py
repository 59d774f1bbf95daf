"""Pseudo-labels for the selector (Saito et al., after Hsu et al. 2018): the source words that a reference uses."""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import chain, pairwise, repeat

from rapidfuzz.distance import LCSseq

from ray_summ.text.words import has_words

UNSHARED = "\0"


def pseudo_labels(source: Sequence[str], sentence_starts: Sequence[int], reference: Sequence[str]) -> list[int]:
    """1 for each source token that is aligned with a word of the reference. Punctuation is never aligned."""
    # One character a word makes the texts strings, which rapidfuzz compares 64 words at a time.
    codes = {word: chr(number) for number, word in enumerate(filter(has_words, dict.fromkeys(reference)), start=1)}
    wanted = "".join(codes[word] for word in reference if word in codes)
    coded = "".join(map(codes.get, source, repeat(UNSHARED)))
    bounds = list(pairwise([*sentence_starts, len(source)]))
    sentences = [coded[start:end] for start, end in bounds]
    kept = choose_sentences(sentences, wanted)
    positions = list(chain.from_iterable(range(*bounds[index]) for index in kept))
    labels = [0] * len(source)
    for block in LCSseq.editops("".join(sentences[index] for index in kept), wanted).as_matching_blocks():
        for position in positions[block.a : block.a + block.size]:
            labels[position] = 1
    return labels


def choose_sentences(sentences: Sequence[str], reference: str) -> list[int]:
    """Down the ranking by ROUGE-L recall, keeps each sentence that raises the recall of the kept set."""
    common = [LCSseq.similarity(reference, sentence) for sentence in sentences]
    kept: list[int] = []
    texts: list[str] = []
    best = 0
    for index in sorted(range(len(sentences)), key=common.__getitem__, reverse=True):
        if not common[index]:
            break
        place = bisect_left(kept, index)
        shared = sentences[index].replace(UNSHARED, "")
        together = LCSseq.similarity(reference, "".join([*texts[:place], shared, *texts[place:]]))
        if together > best:
            best = together
            kept.insert(place, index)
            texts.insert(place, shared)
    return kept
