import itertools
from concurrent.futures import ThreadPoolExecutor

import pytest
from transformers import AutoModelForSeq2SeqLM

from ray_summ import Controls, Summarizer, UserError
from ray_summ.text.words import count_words
from tests.tiny_models import save_tiny_model


@pytest.fixture(scope="module")
def summarizer(tiny_bart):
    return Summarizer.load(tiny_bart)


@pytest.mark.parametrize("preset", ["exact", "balanced"])
def test_a_summary_does_not_depend_on_the_batch(tiny_model, dialogues, preset):
    summarizer = Summarizer.load(tiny_model, preset=preset, device="cpu")
    alone = [summarizer.summarize(text) for text in dialogues]
    assert list(summarizer.summarize_many(dialogues)) == alone
    assert list(summarizer.summarize_many(dialogues[::-1])) == alone[::-1]
    assert len({summary.text for summary in alone}) > 5


def test_each_row_of_a_batch_keeps_its_own_controls(summarizer, dialogues):
    asked = [{}, {"words": 4}, {"max_words": 2}, {"words": 15}, {"sentences": 1}] * 3
    jobs = [(text, Controls(**controls)) for text, controls in zip(dialogues, asked, strict=False)]
    together = list(filter(None, summarizer.steps(jobs)))
    assert together == [
        summarizer.summarize(text, **controls) for text, controls in zip(dialogues, asked, strict=False)
    ]
    for summary, (text, controls) in zip(together, jobs, strict=True):
        assert 0 < summary.words == count_words(summary.text) <= (controls.word_limit or count_words(text))


def test_threads_share_a_summarizer(summarizer, dialogues):
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(summarizer.summarize, dialogues)) == list(summarizer.summarize_many(dialogues))


def test_summarize_many_is_lazy_and_frees_what_is_abandoned(summarizer, dialogues):
    summaries = summarizer.summarize_many(itertools.cycle(dialogues))
    assert next(summaries) == summarizer.summarize(dialogues[0])
    summaries.close()
    assert len(summarizer._writer.engine) == 0


def test_a_bad_text_fails_alone(summarizer, dialogues):
    summaries = list(summarizer.summarize_many([" \n", dialogues[0], None, "東京で祭りが開かれた。"]))
    assert [s.error and s.error.partition(":")[0] for s in summaries] == ["empty", None, "not_text", "unknown_script"]
    assert summaries[0].finish_reason == "error"
    assert summaries[1] == summarizer.summarize(dialogues[0])
    with pytest.raises(UserError, match="no words"):
        summarizer.summarize("")


@pytest.mark.parametrize(
    ("controls", "message"),
    [
        ({"words": 0}, "at least 1"),
        ({"max_words": 2.5}, "whole number"),
        ({"words": 5, "sentences": 1}, "give one"),
        ({"words": 5000}, "more than this model can write"),
        ({"words": -3}, "at least 1"),
        ({"speaker": 7}, "give a text"),
    ],
)
def test_bad_controls_are_refused_before_any_text_is_read(summarizer, controls, message):
    with pytest.raises(UserError, match=message):
        summarizer.summarize_many(iter(pytest.fail, None), **controls)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"model": "lead3"}, "Cannot find the model"),
        ({"model": "./nowhere"}, "There is no model"),
        ({"preset": "quick"}, "no preset"),
        ({"device": "abacus"}, "Cannot use the device"),
    ],
)
def test_a_bad_choice_is_one_line(tiny_bart, arguments, message):
    with pytest.raises(UserError, match=message) as raised:
        Summarizer.load(**{"model": tiny_bart} | arguments)
    assert "\n" not in str(raised.value)


def test_a_baseline_points_at_its_sentences():
    text = "One fell. Two rose. Three ran. Four slept."
    summary = Summarizer.load("lead-3").summarize(text)
    assert [text[span.start : span.end] for span in summary.evidence] == summary.text.splitlines()
    assert summary.words == 6


def test_bart_may_open_with_its_start_of_text_token_unforced(tmp_path, dialogues):
    network = AutoModelForSeq2SeqLM.from_pretrained(folder := save_tiny_model(tmp_path, "bart"))
    network.final_logits_bias[0, network.config.bos_token_id] = 100
    network.save_pretrained(folder)
    unforced = Summarizer.load(folder).summarize(dialogues[0])
    network.generation_config.forced_bos_token_id = network.config.bos_token_id
    network.save_pretrained(folder)
    assert unforced == Summarizer.load(folder).summarize(dialogues[0])
