import pytest

from ray_summ import Summarizer, UserError
from ray_summ.models.pointer.combined import CombinedModel
from tests.tiny_models import sample_rows
from tests.tiny_pointers import tiny_generator, tiny_selector

TEXTS = list(dict.fromkeys(row["document"] for row in sample_rows("notices")))


@pytest.fixture
def folders(tmp_path):
    CombinedModel(tiny_selector(True), tiny_generator(), 0.0).save(tmp_path / "query")
    tiny_selector(False, window=60).save(tmp_path / "selector")
    tiny_generator().save(tmp_path / "generator")
    return tmp_path


def test_summaries_keep_their_budget_whatever_the_batch(folders):
    summarizer = Summarizer.load(folders / "query")
    alone = [summarizer.summarize(text, query="Who opens it?", words=7) for text in TEXTS]
    assert list(summarizer.summarize_many(TEXTS, query="Who opens it?", words=7)) == alone
    assert all(0 < summary.words <= 7 for summary in alone)


def test_evidence_is_the_selectors_weights_and_follows_the_query(folders):
    summarizer = Summarizer.load(folders / "query")
    first, second = (summarizer.summarize("The bridge 🌉 opens.", query=query).evidence for query in ("Who?", "A town"))
    assert ["The bridge 🌉 opens."[span.start : span.end] for span in first] == ["The", "bridge", "🌉", "opens", "."]
    assert all(0 < span.weight <= 1 for span in first)
    assert first != second


def test_one_generator_pairs_with_either_selector_or_with_none(folders):
    paired = Summarizer.load(folders / "query", selector=folders / "selector").summarize(TEXTS[0])
    assert 20 < len(paired.evidence) <= 60
    assert paired == Summarizer.load(folders / "generator", selector=folders / "selector").summarize(TEXTS[0])
    assert Summarizer.load(folders / "generator", selector=folders / "query").summarize(TEXTS[0], query="Who?").evidence
    assert Summarizer.load(folders / "generator").summarize(TEXTS[0]).text


def test_mistakes_are_named(folders):
    with pytest.raises(UserError, match="trained to answer a query"):
        Summarizer.load(folders / "query").summarize(TEXTS[0], query="  ")
    with pytest.raises(UserError, match="holds no trained generator"):
        Summarizer.load(folders / "selector")
    with pytest.raises(UserError, match="holds no trained selector"):
        Summarizer.load(folders / "query", selector=folders / "generator")
    with pytest.raises(UserError, match="unknown_script"):
        Summarizer.load(folders / "generator").summarize("東京で祭りが開かれた。")
