import sentencex

from ray_summ.models.baselines import baseline_summary
from ray_summ.text.documents import make_document


def summarize(name, source):
    document = make_document(source)
    return baseline_summary(name, document).text


def test_prose_is_cut_into_sentences():
    text = "It rained.\n***\nDr. Li stayed in all day. We left. The river rose above the old bridge."
    assert summarize("lead-3", text) == "It rained.\nDr. Li stayed in all day.\nWe left."
    assert summarize("longest-3", text) == "The river rose above the old bridge.\nDr. Li stayed in all day.\nIt rained."


def test_a_dialogue_is_cut_into_named_turns_one_a_line():
    text = "[10:00] Ann: Hi. Ann here.\r\nCall me.\r\n[10:01] Bob:\r\n[10:02] Bob: No\r\nAnn: Why not?\r\nBob: Busy"
    assert summarize("lead-3", text) == "Ann: Hi. Ann here. Call me.\nBob: No\nAnn: Why not?"
    assert summarize("longest-3", text) == "Ann: Hi. Ann here. Call me.\nAnn: Why not?\nBob: Busy"


def test_a_short_source_is_given_whole():
    assert summarize("lead-3", [("", "Minutes"), ("Ann", "hi")]) == "Minutes\nAnn: hi"


def test_lead_3_splits_only_the_start(monkeypatch):
    seen = []
    split = sentencex.get_sentence_boundaries
    monkeypatch.setattr(sentencex, "get_sentence_boundaries", lambda code, text: seen.append(text) or split(code, text))
    assert summarize("lead-3", "It rained. " * 100_000) == "It rained.\nIt rained.\nIt rained."
    assert 0 < sum(map(len, seen)) < 10_000
