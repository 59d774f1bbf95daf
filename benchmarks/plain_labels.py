"""The labelling procedure written plainly, on rouge-score's LCS. The tests check against it, and labels.py times it."""

from itertools import pairwise

from rouge_score.rouge_scorer import _lcs_table, lcs_ind


def common_length(first: list[str], second: list[str]) -> int:
    return _lcs_table(first, second)[-1][-1]


def kept_positions(source: list[str], sentence_starts: list[int], reference: list[str]) -> list[int]:
    sentences = [list(range(start, end)) for start, end in pairwise([*sentence_starts, len(source)])]

    def recall(positions: list[int]) -> int:
        return common_length(reference, [source[position] for position in positions])

    kept: list[int] = []
    best = 0
    for sentence in sorted(sentences, key=recall, reverse=True):
        if (together := recall(sorted(kept + sentence))) > best:
            kept, best = sorted(kept + sentence), together
    return kept


def plain_labels(source: list[str], sentence_starts: list[int], reference: list[str]) -> list[int]:
    reference = [token for token in reference if any(map(str.isalnum, token))]
    kept = kept_positions(source, sentence_starts, reference)
    aligned = {kept[index] for index in lcs_ind([source[position] for position in kept], reference)}
    return [int(position in aligned) for position in range(len(source))]
