import textwrap

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ray_summ.text.sentences import MAX_SENTENCE_CHARACTERS, ends_sentence, sentence_spans


def sentences(text):
    return [text[start:end] for start, end in sentence_spans(text)]


def assert_covers(text):
    previous_end = 0
    for start, end in sentence_spans(text):
        assert previous_end <= start < end <= start + MAX_SENTENCE_CHARACTERS
        assert not text[previous_end:start].strip()
        assert text[start:end] == text[start:end].strip()
        previous_end = end
    assert not text[previous_end:].strip()


@pytest.mark.parametrize(
    ("separator", "expected"),
    [
        (" ", ["Mr. Smith paid $3.50 at 9 a.m. today.", "Was it 😀 enough?", "It was."]),
        (" ", ["mr. lee 's dog left the u.s. today .", "he said `` it 's fine . ''", "the dogs ' owner agreed !"]),
        ("", ["今日は晴れ。", "「明日は雨。」と言った。", "本当？"]),
        (" ", ["Это первое предложение.", "Это второе."]),
        ("\r\n", ["A headline that has no full stop at the end of it", "The story starts here", "and goes on"]),
        ("\n", ["ann: this turn is long enough to have been wrapped", "bob: but it was not"]),
        ("\n", ["- an item that is long enough to have been wrapped", "- and another"]),
    ],
)
def test_sentences(separator, expected):
    assert sentences(separator.join(expected)) == expected


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_hard_wrap_does_not_end_a_sentence(newline):
    expected = [
        "The committee met on a rainy day and agreed after a long debate to send its new report to Anna "
        "Smith in Geneva.",
        "She has not yet answered any of the questions that it raises.",
    ]
    text = newline.join(textwrap.wrap(" ".join(expected), 50))
    assert [sentence.replace(newline, " ") for sentence in sentences(text)] == expected


def test_a_long_paragraph_is_split_the_same_throughout():
    expected = [f"Dr. Brown counted {number} sheep." for number in range(2000)]
    assert sentences(" ".join(expected)) == expected


@pytest.mark.parametrize("unit", ["x", "word ", "東", ". ", '"a ', " ", "\ud800"])
def test_text_without_sentences_is_cut_into_bounded_pieces(unit):
    assert_covers("Start " + unit * 50_000 + "end")


def test_pieces_end_on_whole_words():
    assert {word for piece in sentences("seventy " * 5000) for word in piece.split()} == {"seventy"}


@settings(derandomize=True)
@given(st.text() | st.lists(st.sampled_from([*".!'\"()\n\r 。「」é😀", " . ", "Mr", "word " * 9, "The"])).map("".join))
def test_spans_cover_any_text_in_order(text):
    assert_covers(text)


@pytest.mark.parametrize(
    "text",
    ["It ended.", 'He said "no!" ', "(Really?)", "it ended . ''", "「晴れ。」", "So did I.", "It is Bob's.", "No."],
)
def test_ends_sentence(text):
    assert ends_sentence(text)


@pytest.mark.parametrize("text", ["", '"', "It ended", "It ended,", "Ask Mr.", "ask dr.", "George W.", "in the U.S."])
def test_does_not_end_sentence(text):
    assert not ends_sentence(text)
