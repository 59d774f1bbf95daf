import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ray_summ import Summarizer, UserError
from ray_summ.text.documents import make_document
from ray_summ.text.passages import iter_passages

EXPORTS = {
    "Teams": """WEBVTT

NOTE Recorded: today

a1/2-0
00:00:01.000 --> 00:00:02.000 align:start
<v Ann Lee>Shall we <i>meet</i>
at noon?</v>

00:00:03.000 --> 00:00:04.000
<v.loud Bo>Yes: fish &amp; chips.</v>
""",
    "Zoom": """WEBVTT

1
00:00:01.000 --> 00:00:01.500
Ann Lee: Shall we meet

2
00:00:01.500 --> 00:00:02.000
Shall we meet
at noon?

3
00:00:03.000 --> 00:00:04.000
Bo: Yes: fish & chips.
""",
    "SRT": """1
00:00:01,000 --> 00:00:02,000
- Ann Lee: Shall we meet at noon?
2
00:00:03,000 --> 00:00:04,000
Bo: {\\an8}Yes: fish & chips.
""",
    "Android": """12/03/2024, 14:00 - Messages and calls are end-to-end encrypted.
12/03/2024, 14:01 - Ann Lee: Shall we meet at noon?
12/03/2024, 14:02 - Bo changed the subject to "Plan: lunch"
12/03/2024, 14:02 - Bo: <Media omitted>
12/03/2024, 14:03 - Bo: Yes: fish & chips. <This message was edited>
""",
    "iOS": """[3/12/24, 2:00:00\u202fPM] Lunch: \u200eMessages and calls are end-to-end encrypted.
[3/12/24, 2:01:00\u202fPM] Ann Lee: Shall we meet at noon?
\u200e[3/12/24, 2:02:00\u202fPM] Bo: \u200eimage omitted
[3/12/24, 2:03:00\u202fPM] ~\u202fBo: Yes: fish & chips.
""",
}


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize("program", EXPORTS)
def test_each_export_gives_the_same_dialogue_with_times(program, line_end):
    text = EXPORTS[program].replace("\n", line_end)
    passages = list(iter_passages(make_document(text)))
    assert [p.attributed for p in passages] == ["Ann Lee: Shall we meet at noon?", "Bo: Yes: fish & chips."]
    assert [digit in passage.time for digit, passage in zip("13", passages, strict=True)] == [True, True]
    assert text[passages[0].start :].startswith("Shall")
    assert Summarizer.load("lead-3").summarize(text).text == "\n".join(passage.attributed for passage in passages)


def test_a_message_keeps_its_own_lines_and_a_number_can_speak():
    document = make_document("1.2.24, 09:00 - +44 7700 900123: Bring\nMilk: two\n1.2.24, 09:01 - Bo: ok")
    assert [(turn.speaker, turn.text) for turn in document.turns] == [
        ("+44 7700 900123", "Bring\nMilk: two"),
        ("Bo", "ok"),
    ]


def test_subtitles_with_no_speech_are_empty():
    with pytest.raises(UserError, match="no words"):
        make_document("WEBVTT\n\n00:01.000 --> 00:02.000\n")


@settings(derandomize=True, deadline=None, max_examples=300)
@given(
    st.sampled_from(list(EXPORTS.values())),
    st.integers(0, 300),
    st.integers(0, 30),
    st.text("\n\r <>:-v0a😀", max_size=9),
)
def test_offsets_hold_in_damaged_exports(export, at, removed, added):
    text = export[:at] + added + export[at + removed :]
    document = make_document(text)
    assert all(turn.text == text[turn.start : turn.end] for turn in document.turns)
    bounds = [offset for passage in iter_passages(document) for offset in (passage.start, passage.end)]
    assert bounds == sorted(bounds)


@pytest.mark.parametrize(
    ("text", "speakers"),
    [
        ("2024-03-12 14:05 - Customer called\n2024-03-12 14:06 - We rang back\n2024-03-12 14:07 - Status: closed", []),
        (
            '12.03.24, 2:05 nachm. - Bob "Bobby" Ray: Ich zahle\n12.03.24, 2:06 nachm. - Ana: Gut',
            ['Bob "Bobby" Ray', "Ana"],
        ),
        ("[14:05, 12/03/2024] Ann: Hi\n[2024/3/12 下午2:06] 王：我付", ["Ann", "王"]),
        (
            "WEBVTT\n\n0:0:3.1 --> 0:0:12.5\n<i><v Ann>First: sit.</v> <v Bo>Why?\nRemember: never run.",
            ["Ann", "Bo", "Bo"],
        ),
        (
            "1\n00:01 --> 00:02\n<i>jsmith:\xa0Hi</i>\n\n2\n00:03 --> 00:04\n+1 555 0100: Hello",
            ["jsmith", "+1 555 0100"],
        ),
    ],
)
def test_speakers_are_found_and_not_invented(text, speakers):
    assert [turn.speaker for turn in make_document(text).turns] == speakers
