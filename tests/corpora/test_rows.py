import json

import pytest

from ray_summ.corpora import Columns, Corpus, cells
from ray_summ.errors import UserError
from ray_summ.records import Record


def test_usual_names_are_found_in_any_spelling(read):
    row = {"Query ID": 7, " ARTICLE ": "a", "Question": "q", "Highlights": ["x", " ", None, "y"], "words": 5}
    assert read("a.jsonl", [row]) == [Record(7, "a", references=("x", "y"), query="q")]


def test_named_columns_win_and_play_no_second_part(write):
    path = write("a.jsonl", [{"text": "no", "question": "yes", "meta": {"key": "k"}, "a": "1", "b": "2"}])
    corpus = Corpus.open(path, Columns(text="Question", id="meta.key", references=("a", "b")))
    assert list(corpus.records()) == [Record("k", "yes", references=("1", "2"))]
    assert corpus.columns.query is None
    assert Corpus.open(path).columns.query is not None


@pytest.mark.parametrize(
    ("header", "options", "message"),
    [
        ("key,prose", {}, "for the text.*'key', 'prose'"),
        ("id,text", {"need_references": True}, "reference summaries.*'id', 'text'"),
        ("id,text", {"columns": Columns(words="n")}, "no column 'n'.*'id', 'text'"),
        ("text,text", {}, "more than one column"),
    ],
)
def test_unusable_columns_are_refused_on_opening(write, header, options, message):
    with pytest.raises(UserError, match=message):
        Corpus.open(write("a.csv", f"{header}\n1,2\n"), **options)


def test_ids_keep_their_type_or_become_the_row_number(read):
    rows = [{"id": value, "text": "a"} for value in (7, "007", None, " ", 2**70, True)]
    assert [record.id for record in read("a.jsonl", rows)] == [7, "007", 2, 3, str(2**70), "True"]


def test_a_row_without_the_text_column_does_not_borrow_another(read):
    records = read("a.jsonl", [{"article": "a"}, {"content": "b"}, {"article": None}, {"article": " \n"}])
    assert records == [Record(0, "a"), Record(1), Record(2), Record(3)]


@pytest.mark.parametrize(
    "cell",
    [
        [{"speaker": "Dr: No", "text": "Ann: hi"}, {"Role": 2, "Content": "yes"}],
        [["Dr: No", "Ann: hi"], ["2", "yes"]],
    ],
)
def test_listed_turns_are_not_reparsed(read, cell):
    assert read("a.jsonl", [{"turns": cell}]) == [Record(0, turns=(("Dr: No", "Ann: hi"), ("2", "yes")))]


@pytest.mark.parametrize(
    ("cell", "reason"),
    [(5, "not_text"), ({"a": 1}, "not_text"), ([{"who": "a"}], "invalid_turns"), ("x" * 11, "too_long")],
)
def test_an_unusable_text_keeps_its_id_and_references(read, monkeypatch, cell, reason):
    monkeypatch.setattr(cells, "MAX_DOCUMENT_CHARACTERS", 10)
    bad, good = read("a.jsonl", [{"id": "a", "text": cell, "summary": "s"}, {"id": "b", "text": "fine"}])
    assert (bad.id, bad.references, bad.error.reason) == ("a", ("s",), reason)
    assert good == Record("b", "fine")


def test_words_are_whole_positive_numbers(read):
    values = [30, " 30 ", 30.0, None, "", 0, -1, 2.5, "many", True, "1,000"]
    records = read("a.jsonl", [{"text": "a", "n": value} for value in values], Columns(words="n"))
    found = [record.error.reason if record.error else record.words for record in records]
    assert found == [30, 30, 30, None, None, *["invalid_length"] * 6]


def test_a_column_that_is_not_needed_cannot_fail_a_row(read):
    rows = [{"text": "a", "target": 1}]
    assert read("a.jsonl", rows) == [Record(0, "a")]
    assert read("a.jsonl", rows, need_references=True)[0].error.reason == "not_text"


def test_ms_marco_from_the_hub_and_as_released(read):
    hub = [
        {"query_id": 5, "query": "q", "passages": {"passage_text": ["a", "b"]}, "answers": ["x"]},
        {"query_id": 6, "query": "r", "passages": {"passage_text": ["c"]}, "answers": ["No Answer Present."]},
    ]
    released = {
        "answers": {"0": ["x"], "1": ["No Answer Present."]},
        "passages": {"0": [{"passage_text": "a"}, {"passage_text": "b"}], "1": [{"passage_text": "c"}]},
        "query": {"0": "q", "1": "r"},
        "query_id": {"0": 5, "1": 6},
    }
    expected = [Record(5, "a\nb", references=("x",), query="q"), Record(6, "c", query="r")]
    assert read("hub.jsonl", hub) == expected
    assert read("dev_v2.1.json", json.dumps(released)) == expected


def test_mediasum_with_its_split_file(write):
    rows = [{"id": f"N-{n}", "summary": "s", "utt": ["hi", "bye"], "speaker": ["A", "B"][:n]} for n in (1, 2)]
    folder = write("news_dialogue.json", json.dumps(rows)).parent
    splits = str(write("train_val_test_split.json", '{"train": ["N-1"], "val": ["N-2"]}'))
    train, val = (Corpus.open(folder, split=split, split_file=splits) for split in ("train", "val"))
    assert list(val.records(limit=1)) == [Record("N-2", turns=(("A", "hi"), ("B", "bye")), references=("s",))]
    assert [record.error.reason for record in train.records()] == ["invalid_turns"]
    assert train.fingerprint != val.fingerprint
    with pytest.raises(UserError, match=r"no split 'test'.*train, val"):
        Corpus.open(folder, split="test", split_file=splits)
