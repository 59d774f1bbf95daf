from itertools import accumulate, chain

from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.plain_labels import common_length, kept_positions, plain_labels
from ray_summ.labels import pseudo_labels

TOKENS = st.lists(st.sampled_from([*"abcdefgh", ".", "日"]), min_size=1, max_size=12)


def test_a_worked_case():
    source = ["the", "cat", "sat", ".", "dogs", "bark", "at", "night", ".", "the", "cat", "ate", "fish", "."]
    reference = ["dogs", "bark", ".", "the", "cat", "ate", "."]
    # The first sentence ties with the second, and adds nothing to the third.
    assert pseudo_labels(source, [0, 4, 9], reference) == [0, 0, 0, 0, 1, 1, 0, 0, 0, 1, 1, 1, 0, 0]


def test_with_no_word_in_common_every_label_is_zero():
    assert pseudo_labels(["rain", "fell", "."], [0], ["sun", "."]) == [0, 0, 0]


@settings(derandomize=True, deadline=None, max_examples=400)
@given(st.lists(TOKENS, min_size=1, max_size=8), st.lists(TOKENS, min_size=1, max_size=8))
def test_labels_are_a_longest_alignment_of_the_plain_procedures_sentences(sentences, reference_parts):
    source, reference = list(chain(*sentences)), list(chain(*reference_parts))
    starts = [0, *accumulate(map(len, sentences[:-1]))]
    words = [token for token in reference if token != "."]
    aligned = [position for position, label in enumerate(pseudo_labels(source, starts, reference)) if label]
    assert set(aligned) <= set(kept_positions(source, starts, words))
    longest = sum(plain_labels(source, starts, reference))
    assert len(aligned) == common_length([source[position] for position in aligned], words) == longest
