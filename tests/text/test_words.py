import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ray_summ.text.words import count_words, has_words, word_spans


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", []),
        ("Well -- it's $5 , isn't it?", ["Well", "it's", "$5", "isn't", "it?"]),
        ("___ 😀 (é)", ["(é)"]),
        ("Привет, мир", ["Привет,", "мир"]),
        ("안녕 하세요", ["안녕", "하세요"]),
        ("「東京」でiPhone 15を。", ["東", "京", "で", "iPhone", "15", "を"]),
        ("กินดี", ["กิ", "น", "ดี"]),
    ],
)
def test_words(text, words):
    assert [text[start:end] for start, end in word_spans(text)] == words
    assert count_words(text) == len(words)


@settings(derandomize=True)
@given(st.text(st.characters(max_codepoint=127)) | st.text(st.characters(max_codepoint=0x7FF)))
def test_a_word_is_a_token_with_a_letter_or_digit(text):
    words = [token for token in text.split() if any(character.isalnum() for character in token)]
    assert [text[start:end] for start, end in word_spans(text)] == words
    assert count_words(text) == len(words)


@settings(derandomize=True)
@given(st.text() | st.text("a1_ .東ー・。กิ\n"))
def test_cutting_after_the_nth_word_leaves_n_words(text):
    spans = word_spans(text)
    assert has_words(text) == bool(spans)
    assert [count_words(text[:end]) for _, end in spans] == list(range(1, count_words(text) + 1))
