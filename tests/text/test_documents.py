import pytest

from ray_summ.errors import RowError
from ray_summ.records import MAX_DOCUMENT_CHARACTERS, Document, Record
from ray_summ.text.documents import make_document


def test_a_string_is_kept_and_parsed():
    text = " Ann: hi\r\nBob: ok \n"
    document = make_document(text)
    assert document.text == text
    assert [turn.speaker for turn in document.turns] == ["Ann", "Bob"]
    assert make_document(Record(1, text)) == make_document(document) == document


def test_listed_turns_are_never_reparsed():
    pairs = (("", "Minutes"), ("Note: 1", "hi\nBob: ok"), ("Ann", ""))
    document = make_document(pairs)
    assert document.text == "Minutes\nNote: 1: hi\nBob: ok\nAnn: "
    assert tuple((turn.speaker, document.text[turn.start : turn.end]) for turn in document.turns) == pairs
    assert make_document(Record(1, turns=pairs)) == make_document([list(pair) for pair in pairs]) == document


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        *((source, "empty") for source in ["", " \n", "... 😀", [], [("Ann", " ")], Record(1), Document("")]),
        *((source, "not_text") for source in [None, 7, b"hi", ["hi"], [("Ann", None)], {"a": "b"}]),
        pytest.param("a\ud800", "not_text", id="surrogate"),
        ([("\udc00", "hi")], "not_text"),
        (Record(1, "text", error=RowError("bad_row", "unreadable")), "bad_row"),
    ],
)
def test_unusable_input_has_a_reason(source, reason):
    with pytest.raises(RowError) as raised:
        make_document(source)
    assert raised.value.reason == reason


def test_too_long():
    half = "a" * (MAX_DOCUMENT_CHARACTERS // 2 + 1)
    for source in (half + half, [("Ann", half), ("Bob", half)]):
        with pytest.raises(RowError, match=r"^too_long"):
            make_document(source)
