from types import SimpleNamespace

import pytest
import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from ray_summ import Controls, Summarizer, UserError
from ray_summ.selection.relevance import relevance_weights
from ray_summ.text.documents import make_document
from ray_summ.text.passages import iter_passages
from tests.selection.test_steering import NOTICES
from tests.tiny_models import save_tiny_selector
from tests.tiny_pointers import tiny_generator, tiny_selector


def test_a_cross_encoder_gives_its_own_logits_whatever_the_padding(tiny_reranker):
    scorer = Summarizer.load("extract", selector=tiny_reranker, preset="exact")._weigher.scorer
    texts = [NOTICES[0][: 20 + 37 * number % 300] for number in range(11)]
    tokenizer = AutoTokenizer.from_pretrained(tiny_reranker)
    network = AutoModelForSequenceClassification.from_pretrained(tiny_reranker)
    with torch.no_grad():
        alone = [float(network(**tokenizer("Who?", text, return_tensors="pt")).logits) for text in texts]
    assert scorer.scores("Who?", texts) == pytest.approx(alone, abs=1e-3)


@pytest.mark.parametrize("reads_pairs", [True, False])
def test_the_int8_selector_follows_float32(tmp_path, reads_pairs):
    folder, texts = (
        save_tiny_selector(tmp_path, reads_pairs, spread=0.15),
        [n[: 9 * at + 5] for at, n in enumerate(NOTICES)],
    )
    exact, balanced = (
        torch.tensor(
            Summarizer.load("extract", selector=folder, preset=preset, device="cpu")._weigher.scorer.scores(
                "Who?", texts
            )
        )
        for preset in ("exact", "balanced")
    )
    assert (balanced - exact).abs().max() < 0.3 * exact.std()


def test_an_embedder_puts_the_querys_own_words_first(tmp_path):
    summarizer = Summarizer.load("extract", selector=save_tiny_selector(tmp_path, reads_pairs=False))
    text = "The hall opens in May. Tickets cost ten pounds. Nobody expects rain."
    assert summarizer.summarize(text, query="Tickets cost ten pounds.", sentences=1).text == "Tickets cost ten pounds."


def test_an_english_selector_names_a_multilingual_one(tiny_reranker):
    with pytest.raises(UserError, match="multilingual"):
        Summarizer.load("extract", selector=tiny_reranker).summarize("東京で祭りが開かれた。", query="どこで？")


@pytest.mark.parametrize("generator", ["extract", "transformer", "pointer"])
@pytest.mark.parametrize("selector", ["reranker", "recurrent", "recurrent with a query"])
def test_any_selector_steers_any_generator_through_a_long_text(tmp_path, tiny_bart, tiny_reranker, generator, selector):
    tiny_generator().save(tmp_path / "pointer")
    tiny_selector("query" in selector).save(tmp_path / "selector")
    summarizer = Summarizer.load(
        {"extract": "extract", "transformer": tiny_bart, "pointer": tmp_path / "pointer"}[generator],
        selector=tiny_reranker if selector == "reranker" else tmp_path / "selector",
    )
    text = " ".join(NOTICES[:6])
    summary = summarizer.summarize(text, query=None if selector == "recurrent" else "Who opens the bridge?", words=9)
    assert 0 < summary.words <= 9
    assert all(0 <= span.start < span.end <= len(text) and 0 < span.weight <= 1 for span in summary.evidence)
    assert summary.read_fraction < 1 or generator == "extract"
    if selector != "recurrent":
        weighed = [summarizer._weigher.weigh(make_document(text), Controls(q), True, True) for q in ("Who?", "A town")]
        assert weighed[0].weights != weighed[1].weights


def test_a_weak_score_matches_only_beside_a_shared_word():
    scorer = SimpleNamespace(scores=lambda query, texts: [-9.0] * len(texts))
    passages = list(iter_passages(make_document("The bridge opens soon.")))
    assert [relevance_weights(scorer, passages, query) for query in ("Which bridge?", "Penguins?")] == [[1], None]


def test_a_selector_that_cannot_be_had_fails_the_call_and_not_the_rows(tiny_bart, monkeypatch):
    monkeypatch.setattr("ray_summ.summarizer.DEFAULT_SELECTOR", "nobody/nothing")
    summarizer = Summarizer.load(tiny_bart)
    assert summarizer.summarize(" ".join(NOTICES)).text
    with pytest.raises(UserError, match="nobody/nothing"):
        summarizer.summarize_many(NOTICES, query="Who?")
    with pytest.raises(UserError, match="as a selector"):
        Summarizer.load("extract", selector=tiny_bart)
