"""The query, the speaker and long documents, with a scorer whose judgement is known."""

import random
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ray_summ import Controls, Summarizer, UserError
from ray_summ.selection.evidence import evidence_for
from ray_summ.text.documents import make_document
from ray_summ.text.passages import Excerpt, iter_passages
from ray_summ.text.terms import terms_of
from ray_summ.text.words import count_words
from tests.tiny_models import WINDOW, sample_rows

NOTICES = list(dict.fromkeys(row["document"] for row in sample_rows("notices")))
FACT = "The zeppelin was painted by Solheim."
CHAT = """[09:00] Ann Lee: Who brings the cake?
[09:01] Bo: The weather is awful today.
[09:02] Bo: My train was late again.
[09:03] Cy: Could someone book the hall?
[09:04] Cy: It costs forty pounds.
[09:05] Dee: Yes, I will do it tomorrow."""


class SharedWords:
    def scores(self, query, texts):
        return [8.0 * len(set(terms_of(query)) & set(terms_of(text))) - 11 for text in texts]


def load(model, **options):
    summarizer = Summarizer.load(model, **options)
    summarizer._weigher._scorer = SharedWords()
    return summarizer


@pytest.fixture(scope="module")
def writer(tiny_bart):
    return load(tiny_bart)


def readings(summarizer, text, **controls):
    ticket = summarizer.submit(text, Controls(**controls))
    found = [part.reading for part in ticket.draft.parts]
    summarizer.cancel(ticket)
    return found


@pytest.mark.parametrize("place", [0, 12, len(NOTICES)])
def test_a_query_finds_a_fact_anywhere_in_a_long_text(writer, place):
    text = " ".join([*NOTICES[:place], FACT, *NOTICES[place:]])
    assert writer.summarize(text, query="Who painted the zeppelin?").text == FACT
    [reading] = readings(writer, text, query="Who painted the zeppelin?", words=4)
    assert reading.text.startswith(FACT)
    assert len(reading.source.tokens) <= WINDOW
    answer = load("extract").summarize(text, query="Who painted the zeppelin?", sentences=1)
    assert answer.text == FACT
    assert [text[span.start : span.end] for span in answer.evidence] == [FACT]


def test_a_query_that_the_text_does_not_touch_has_no_answer(writer):
    summary = writer.summarize(NOTICES[0], query="How do penguins breed?")
    assert (summary.text, summary.finish_reason, summary.error) == ("", "no_match", None)


@pytest.mark.parametrize("query", ["  ", "What is this about?", "Summarize the main points", "What is the plan?"])
def test_a_query_that_asks_for_nothing_in_particular_gets_a_summary(query):
    assert load("extract").summarize(NOTICES[0], query=query) == load("extract").summarize(NOTICES[0])


def test_a_speaker_is_read_with_what_they_answered_and_opens_the_summary(writer):
    [reading] = readings(writer, CHAT, speaker="dee")
    assert reading.text == "Cy: Could someone book the hall? It costs forty pounds.\nDee: Yes, I will do it tomorrow."
    assert writer.summarize(CHAT, speaker="ann").text.startswith("Ann Lee")
    [span] = load("extract").summarize(CHAT, speaker="Dee", sentences=1).evidence
    assert (span.speaker, span.time, CHAT[span.start : span.end]) == ("Dee", "09:05", "Yes, I will do it tomorrow.")


def test_a_question_in_plain_words_still_steers():
    text = "Ann: The caterer has quoted us forty pounds a head.\nBo: The meeting is at three."
    assert (
        load("extract").summarize(text, query="When is the meeting?", sentences=1).text
        == "Bo: The meeting is at three."
    )


def test_a_contradiction_is_no_repeat():
    said = "I will come to the party tonight."
    text = f"Ann: {said}\nBo: {said}\nBo: I will not come to the party tonight."
    assert load("extract").summarize(text + "\nBo: I will come to the party tonight.", sentences=9).text == text


def test_a_speaker_who_says_nothing_is_given_no_one_elses_words(writer):
    chat = "Ann: I crashed the company car.\nBo: Oh no.\nCy: :("
    assert writer.summarize(chat, speaker="Cy").finish_reason == "no_match"
    assert not writer.summarize(chat, speaker="Bo").text.startswith("Bo")


def test_an_unknown_speaker_gets_the_list(writer):
    with pytest.raises(UserError, match="choose among Ann Lee, Bo, Cy, Dee"):
        writer.summarize(CHAT, speaker="Zed")
    with pytest.raises(UserError, match="has no speakers"):
        writer.summarize(NOTICES[0], speaker="Ann")


def test_a_long_text_is_read_from_end_to_end_without_repeats(writer):
    text = " ".join([*NOTICES[:8], NOTICES[0], NOTICES[0]])
    [reading] = readings(writer, text)
    starts = [passage.start for passage in reading.passages()]
    assert starts == sorted(starts)
    assert starts[0] < len(text) / 10 < len(text) / 2 < starts[-1]
    assert len({passage.text for passage in reading.passages()}) == len(starts)
    assert 0 < writer.summarize(text).read_fraction < 0.2


def test_a_long_summary_of_a_long_text_is_written_in_sections_within_its_budget(writer):
    parts = readings(writer, " ".join(NOTICES), words=103)
    assert sum(part.controls.words for part in parts) == 103
    assert all(one.passages()[-1].end <= other.passages()[0].start for one, other in pairwise(parts))
    assert len(parts) == 4
    assert 0 < writer.summarize(" ".join(NOTICES), words=103).words <= 103


def test_the_preset_fast_reads_less(tiny_bart, monkeypatch):
    from dataclasses import replace

    from ray_summ.decoding.presets import PRESETS

    monkeypatch.setitem(PRESETS, "fast", replace(PRESETS["fast"], most_characters=120))
    text = NOTICES[0][:260]
    assert (
        load(tiny_bart).summarize(text).read_fraction
        == 1
        > load(tiny_bart, preset="fast").summarize(text).read_fraction
    )


def test_controls_differ_from_row_to_row(writer):
    jobs = [(CHAT, Controls(speaker="Bo")), (NOTICES[0] + FACT, Controls(query="zeppelin painted", words=5))]
    jobs += [(CHAT, Controls(speaker="Zed")), (" ".join(NOTICES), Controls(words=80)), (CHAT, Controls())]
    assert list(writer.summarize_each(jobs)) == [next(writer.summarize_each([job])) for job in jobs]


@pytest.mark.parametrize("controls", [{"words": 3}, {"words": 25}, {"max_words": 40}, {"sentences": 2}, {}])
@pytest.mark.parametrize("text", [NOTICES[1], CHAT, "東京で祭りが開かれた。多くの人が祭りに来た。雨は降らなかった。"])
def test_extract_copies_within_the_budget(text, controls):
    summary = load("extract").summarize(text, **controls)
    assert 0 < summary.words <= (Controls(**controls).word_limit or count_words(text))
    assert all(line.rpartition(": ")[2] in text for line in summary.text.splitlines())
    assert len(summary.evidence) == len(summary.text.splitlines()) <= controls.get("sentences", 99)


def test_evidence_is_what_supplies_the_summary():
    passages = list(iter_passages(make_document(CHAT)))
    evidence = evidence_for("Bo's train was late. The hall costs forty pounds.", passages)
    assert [span.time for span in evidence] == ["09:02", "09:03", "09:04"]
    assert evidence[0].weight == 1 > evidence[2].weight > evidence[1].weight


@settings(derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.sampled_from(["Ann", "Bo", ""]), st.text("ab .\n😀語", max_size=20))), st.integers())
def test_an_excerpt_keeps_each_passage_with_its_speaker_and_its_offsets(turns, seed):
    document = make_document([("Cy", "Hello."), *turns])
    passages = list(iter_passages(document))
    excerpt = Excerpt.of(random.Random(seed).sample(passages, len(passages) // 2 + 1))
    for passage, start in zip(excerpt.passages, excerpt.starts, strict=True):
        assert document.text[passage.start : passage.end] == excerpt.document.text[start:][: len(passage.text)]
        turn = next((turn for turn in excerpt.document.turns if turn.start <= start < turn.end), None)
        assert (turn.speaker if turn else "") == passage.speaker


def test_a_verbatim_transcript_is_read_without_its_hesitations_but_german_keeps_its_um(writer):
    said = "Ann: Uh , we we need {vocalsound} a a plan .\nBo: Uh .\nAnn: It 's uh 5 mm , um , I think ."
    assert readings(writer, said, speaker="Ann")[0].text == "Ann: we need a plan.\nAnn: It's 5 mm, I think."
    german = "Ann: Um acht?\nBo: Nein, um neun.\nAnn: Gut, um neun."
    assert readings(writer, german, speaker="Ann")[0].text == german
