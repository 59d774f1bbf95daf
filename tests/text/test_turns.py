import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ray_summ.text.turns import parse_turns


def said(text):
    return [(turn.speaker, turn.text) for turn in parse_turns(text)]


@pytest.mark.parametrize(
    ("label", "speaker"),
    [
        ("Ann: ", "Ann"),
        ("Ann:", "Ann"),
        ("\ufeffAnn : ", "Ann"),
        ("田中：", "田中"),
        ("#Person1#: ", "#Person1#"),
        ("Speaker 1: ", "Speaker 1"),
        ("Dr. Maria de la Cruz: ", "Dr. Maria de la Cruz"),
        ("JO KING, ANCHOR (voice-over): ", "JO KING, ANCHOR (voice-over)"),
        ("[00:01:02] Ann: ", "Ann"),
        ("10:15 Ann: ", "Ann"),
        ("12/03/2020, 10:15 PM - Ann: ", "Ann"),
        ("10:15 Amy: ", "Amy"),
        ("Ann (10:15): ", "Ann"),
        ("Ann 10:15: ", "Ann"),
    ],
)
def test_a_turn_splits_at_the_first_colon_after_any_timestamp(label, speaker):
    assert said(f"{label}see this: 10:30\r\nBob: ok") == [(speaker, "see this: 10:30"), ("Bob", "ok")]


@pytest.mark.parametrize(
    "line",
    [
        "and more",
        "10:30 is fine",
        "at 10:30 then",
        "see https://example.com",
        "LONDON (Reuters): news",
        "Note: a",
        "he said: no",
    ],
)
def test_a_line_with_no_speaker_continues_the_turn(line):
    assert said(f"Ann: hi\n{line}\nBob: ok") == [("Ann", f"hi\n{line}"), ("Bob", "ok")]


def test_text_before_the_first_speaker_is_kept():
    assert said("Monday call\n\nAnn: hi\nBob: ok\nAnn: bye")[:2] == [("", "Monday call"), ("Ann", "hi")]


@pytest.mark.parametrize(
    "text",
    [
        "",
        "NEW DELHI: The rain came early.",
        "The rain came early.\nNote: figures are estimates.",
        "Update: it stopped.\nThe rain came early.\nSource: the weather office",
        "From: Ann\nTo: Bob\nSubject: rain\n\nIt came early.",
        "It rained.\nIt flooded.\nLeeds: 20 mm\nYork: 30 mm\nIt stopped.\nIt dried.",
    ],
)
def test_prose_has_no_turns(text):
    assert parse_turns(text) == ()


utterances = st.text(st.characters(exclude_characters="\r\n")).map(str.strip)
dialogues = st.lists(st.tuples(st.sampled_from(["Ann", "bob", "Mrs Li", "#Person2#", "山田"]), utterances), min_size=2)


@settings(derandomize=True)
@given(dialogues, st.sampled_from(["\n", "\r\n", "\n\n", "\r"]))
def test_a_written_dialogue_reads_back(turns, newline):
    assert said(newline.join(f"{speaker}: {text}" for speaker, text in turns)) == turns


@settings(derandomize=True)
@given(st.lists(st.sampled_from(["\nAnn:", "\r\nBo：", "\n", " ", ":", "10:15", "[", "é😀", "//"])).map("".join))
def test_offsets_hold_for_any_text(text):
    previous_end = 0
    for turn in parse_turns(text):
        assert text[turn.start : turn.end] == turn.text
        assert previous_end <= turn.start
        assert turn.speaker in text[previous_end : turn.start]
        previous_end = turn.end
