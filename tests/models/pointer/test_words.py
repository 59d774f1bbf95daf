import gzip

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from ray_summ import UserError
from ray_summ.errors import RowError
from ray_summ.models.pointer.examples import PointerExamples
from ray_summ.models.pointer.layers import WordEmbedding
from ray_summ.models.pointer.spelling import Speller
from ray_summ.models.pointer.vocabulary import START, glove_vectors
from ray_summ.records import Document
from ray_summ.text.tokens import tokenize
from tests.tiny_pointers import VOCABULARY

RAW = "The U.S. team (led by Mr. McKay) didn't pay $3.50. \"It's NASA's well-known bridge,\" she said."


def spell(source, forms):
    tokens = tokenize(source)
    numbers = VOCABULARY.numbers | VOCABULARY.extended(tokens.forms)
    speller = Speller(source, tokens, [numbers[form] for form in tokens.forms], VOCABULARY)
    ids = [START, *(numbers[form] for form in forms)]
    return "".join(speller(tuple(ids[:at]), ids[at]) for at in range(1, len(ids))).strip()


def test_raw_text_is_split_as_tokenised_corpora_are():
    expected = (
        "the u.s. team ( led by mr. mckay ) didn't pay $ 3.50 . \" it 's nasa 's well-known bridge , \" she said ."
    )
    assert tokenize(RAW).forms == tokenize(expected).forms == expected.split()


@settings(derandomize=True, deadline=None)
@given(st.text("aB3 .,'-\n東é", max_size=120))
def test_tokens_cover_all_but_the_whitespace(text):
    assert "".join(text[start:end] for start, end in tokenize(text).spans) == "".join(text.split())


def test_one_endless_word_is_bounded_pieces():
    assert max(map(len, tokenize("x" * 50_000).forms)) == 40


@pytest.mark.parametrize(
    "source", [RAW, "the u.s. team -lrb- led by mckay -rrb- did n't pay .", "東京で祭りが開かれた。"]
)
def test_a_copy_of_the_source_is_the_source(source):
    assert spell(source, tokenize(source).forms) == source


def test_new_sentences_take_the_sources_casing_and_spacing():
    forms = [
        "mckay",
        "'s",
        "town",
        "will",
        "pay",
        "the",
        "nasa",
        "team",
        ".",
        "a",
        '"',
        "bridge",
        '"',
        ",",
        "i",
        "said",
        ".",
    ]
    assert spell(RAW, forms) == 'McKay\'s town will pay the NASA team. A "bridge", I said.'


def test_the_countdown_counts_words_and_not_punctuation():
    [example] = PointerExamples(50, 50, False)(Document(RAW), 'NASA\'s team, "won"', None)
    assert example["target"] == ["nasa", "'s", "team", ",", '"', "won", '"']
    assert (example["words_written"], example["words"]) == ([0, 1, 1, 2, 2, 2, 3, 3], 3)


def test_a_shortened_reference_is_a_second_example_with_its_own_labels():
    document = Document("Rain fell hard. Roads shut early. Cows swam.")
    whole, short = PointerExamples(50, 50, False, shortened_share=1)(document, "Rain fell\nRoads shut", None)
    assert (" ".join(whole["target"]), " ".join(short["target"])) == ("rain fell . roads shut .", "rain fell .")
    assert (sum(whole["labels"]), sum(short["labels"]), short["shortened"]) == (4, 2, True)


def test_a_query_model_drops_rows_without_one():
    with pytest.raises(RowError, match="no_query"):
        PointerExamples(50, 50, True)(Document("Rain fell."), "Rain.", " ")


def test_glove_vectors_are_frozen_and_the_other_words_learn(tmp_path):
    (path := tmp_path / "glove.txt.gz").write_bytes(gzip.compress(b"the 1 2\r\n. . . 5 6\n\nbridge 3 4e-1\n"))
    embedding = WordEmbedding(len(VOCABULARY), 2)
    embedding.freeze(VOCABULARY, glove_vectors(str(path), 2))
    ids = torch.tensor(VOCABULARY.ids(["the", "bridge", "town"]))
    before = embedding(ids)
    before.sum().backward()
    torch.optim.AdamW(embedding.parameters(), 0.1, weight_decay=0.5).step()
    assert torch.equal(embedding(ids)[:2], torch.tensor([[1, 2], [3, 0.4]]))
    assert not torch.equal(embedding(ids)[2], before[2])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"the 1 2 3\n", "has 3 numbers a word"),
        (b"the 1 2\na 1\n", "Line 2"),
        (b"the 1 2\na 1 x\n", "Line 2"),
        (b"the nan 2\n", "Line 1"),
        (b"", "no vectors"),
        (b"PK\x03\x04\xff\xfe\x00\x01", "GloVe text file"),
    ],
)
def test_a_bad_glove_file_is_one_line(tmp_path, content, message):
    (tmp_path / "glove.txt").write_bytes(content)
    with pytest.raises(UserError, match=message):
        list(glove_vectors(str(tmp_path / "glove.txt"), 2))


def test_a_quotation_mark_is_spaced_by_its_part_in_the_summary():
    assert (
        spell('"It rained," he said. "We won."', ["we", "won", ".", '"', "it", "rained", '"']) == 'We won. "It rained"'
    )


def test_a_long_reference_loses_whole_sentences():
    [example] = PointerExamples(50, 6, False)(Document(RAW), "Rain fell hard. Roads shut early.", None)
    assert example["target"] == ["rain", "fell", "hard", "."]
