import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rouge_score.rouge_scorer import RougeScorer

from ray_summ.metrics.rouge import ROUGE_TYPES, RougeScores, rouge, sentence_lines
from ray_summ.metrics.tokens import tokenize

PEER = RougeScorer(ROUGE_TYPES, use_stemmer=True)
ENGLISH = [
    "the",
    "The",
    "cat",
    "cats",
    "running",
    "runs",
    "U.S.",
    "3.5",
    "it’s",
    "Pelé",
    "İzmir",
    "α-helix",
    "—",
    ".",
    "x_y",
]


def texts(words, most):
    line = st.lists(st.sampled_from(words), max_size=most).map(" ".join)
    return st.lists(line, min_size=1, max_size=4).map("\n".join)


# Few distinct words make many LCSs of equal length, among which ROUGE-Lsum must choose as rouge-score does.
summaries = texts(ENGLISH, 12) | texts(["a", "b", "c", "d"], 12) | st.text(st.characters(max_codepoint=0x17F))


@settings(derandomize=True, max_examples=400, deadline=None)
@given(summaries, st.lists(summaries, min_size=1, max_size=3))
def test_english_gets_rouge_scores_numbers(prediction, references):
    def in_lines(text):
        return "\n".join(sentence_lines(text))

    scores = rouge(prediction, references)._asdict()
    assert scores == PEER.score_multi(list(map(in_lines, references)), in_lines(prediction))
    unsplit = PEER.score_multi(references, prediction)
    assert all(scores[name] == unsplit[name] for name in ("rouge1", "rouge2", "rougeL"))


def test_lines_longer_than_a_machine_word():
    prediction, reference = ("a b c a d " * 40 + "\nb a", "d c a b b a " * 30 + "\nc d")
    assert rouge(prediction, reference)._asdict() == PEER.score(reference, prediction)


def test_lsum_splits_one_line_into_sentences():
    scores = rouge("Dogs bark loudly. Cats sleep.", "Cats sleep. Dogs bark loudly.")
    assert (scores.rougeL.fmeasure, scores.rougeLsum.fmeasure) == pytest.approx((0.6, 1))


def test_text_that_has_lines_keeps_them():
    assert sentence_lines("It rained. We left\nand ran.\n") == ["It rained. We left", "and ran."]


def test_an_overlong_word_stays_one_token():
    word = "7" * 2000
    assert rouge(f"{word} cat", f"{word}\ndog").rouge1.fmeasure == 0.5


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("Кошка, СПИТ!", ["кошка", "спит"]),
        ("ｶﾞスを２００５年、Running。", ["ガ", "ス", "を", "2005", "年", "run"]),
        ("नमस्ते दुनिया।", ["नमस्ते", "दुनिया"]),
        ("Καλή μέρα", ["καλή", "μέρα"]),
    ],
)
def test_other_scripts_have_tokens(text, tokens):
    assert tokenize(text) == tokens


def test_other_scripts_are_scored():
    assert rouge("кошка спит", "кошка ест").rouge1.fmeasure == 0.5
    assert rouge("東京は雨", "東京 は 晴").rouge2.fmeasure == pytest.approx(2 / 3)


def test_nothing_scores_zero():
    assert rouge("", "A cat.") == rouge("A cat.", "...") == rouge("A cat.", []) == RougeScores()
