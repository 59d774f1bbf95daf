"""The preset exact against transformers.generate."""

from dataclasses import replace

import pytest
import torch
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

from ray_summ import Controls, Summarizer, UserError
from ray_summ.decoding.engine import Engine
from ray_summ.decoding.loading import load_writer
from ray_summ.decoding.presets import PRESETS
from ray_summ.decoding.slot_attention import SlotAttention
from ray_summ.models.folders import FoundModel
from ray_summ.models.transformer import Transformer
from ray_summ.records import Document
from ray_summ.selection.weighing import Weigher
from tests.steps import SLOTS, make_generator
from tests.tiny_models import WINDOW, save_tiny_model

SETTINGS = [
    {"num_beams": 1},
    {"num_beams": 4, "early_stopping": True, "length_penalty": 2.0, "no_repeat_ngram_size": 3, "min_length": 8},
    {"num_beams": 3, "early_stopping": False, "length_penalty": 0.6, "no_repeat_ngram_size": 2},
    {
        "num_beams": 2,
        "early_stopping": "never",
        "forced_eos_token_id": None,
        "no_repeat_ngram_size": 1,
        "min_length": 4,
    },
    {"num_beams": 5, "max_length": None, "max_new_tokens": 50, "min_new_tokens": 40, "forced_bos_token_id": 7},
    {"num_beams": 2, "max_length": None, "min_length": 30, "no_repeat_ngram_size": 2},
]


def generated(folder, texts):
    tokenizer, network = AutoTokenizer.from_pretrained(folder), AutoModelForSeq2SeqLM.from_pretrained(folder)
    inputs = (tokenizer(text, truncation=True, max_length=WINDOW, return_tensors="pt") for text in texts)
    return [tuple(network.generate(**batch)[0].tolist()) for batch in inputs]


def plain_request(writer, text):
    return writer.draft(Document(text), Controls(), Weigher(None, pytest.fail)).parts[0].request


def run(engine, requests):
    return [result.hypothesis.tokens for result in engine.run(requests)]


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("architecture", ["bart", "pegasus"])
@pytest.mark.parametrize("seed", range(len(SETTINGS)))
def test_exact_gives_the_tokens_of_generate(tmp_path, dialogues, architecture, seed):
    folder = save_tiny_model(tmp_path, architecture, seed, end_bias=2.5, **SETTINGS[seed])
    texts = [text[: 30 + 25 * index] for index, text in enumerate(dialogues[:12])] + [" ".join(dialogues)]
    writer = load_writer(FoundModel(folder, None), PRESETS["exact"], "cpu")
    expected = generated(folder, texts)
    assert run(writer.engine, [plain_request(writer, text) for text in texts]) == expected
    assert len(set(expected)) > 2, "the model ignores its input, so this shows little"


@pytest.mark.parametrize("kind", SLOTS)
def test_the_gpu_cache_gives_the_tokens_of_generate(tiny_model, dialogues, kind):
    found = FoundModel(tiny_model, None)
    writer, model = load_writer(found, PRESETS["exact"], "cpu"), Transformer(found)
    texts = [text[: 20 + 40 * index] for index, text in enumerate(dialogues[:9])]
    requests = [plain_request(writer, text) for text in texts]
    engine = Engine(make_generator(model, kind, writer.settings))
    assert run(engine, requests) == generated(tiny_model, texts)
    longer = [replace(r, settings=replace(r.settings, min_tokens=90, max_tokens=100)) for r in requests[:4]]
    assert run(engine, longer) == run(writer.engine, longer)
    aims = [Controls(words=words) for words in (3, 12, 20, 30)]  # whose beams widen at different steps
    steered = [writer.draft(Document(texts[5]), aim, Weigher(None, pytest.fail)).parts[0].request for aim in aims]
    assert run(engine, steered) == run(writer.engine, steered)


@pytest.mark.parametrize("kind", SLOTS)
def test_a_long_source_fits_after_short_ones_filled_the_memory(tiny_bart, dialogues, kind, monkeypatch):
    found = FoundModel(tiny_bart, None)
    writer, grow = load_writer(found, PRESETS["exact"], "cpu"), SlotAttention._grown
    engine = Engine(make_generator(Transformer(found), kind, writer.settings, slots=8))

    def limited(attention, cache, slots, places):
        if (grown := grow(attention, cache, slots, places)).shape[2] * grown.shape[4] > 8 * 64:
            raise torch.OutOfMemoryError
        return grown

    monkeypatch.setattr("ray_summ.decoding.slot_attention.SOURCE_STEP", 32)
    monkeypatch.setattr(SlotAttention, "_grown", limited)
    for texts in ([text[:30] for text in dialogues[:8]], [" ".join(dialogues)] * 2):
        requests = [plain_request(writer, text) for text in texts]
        assert run(engine, requests) == run(writer.engine, requests)
    assert engine.capacity == 4


def test_exact_returns_the_text_of_generate_and_says_what_it_cut(tmp_path, dialogues):
    folder = save_tiny_model(tmp_path, "pegasus", end_bias=-50)
    long_text = " ".join(dialogues)
    summary = Summarizer.load(folder, preset="exact").summarize(long_text)
    decoded = AutoTokenizer.from_pretrained(folder).decode(generated(folder, [long_text])[0], skip_special_tokens=True)
    assert summary.text.split() == decoded.replace("<n>", " ").split()
    assert summary.finish_reason == "cut"
    assert 0 < summary.read_fraction < 0.2


def test_exact_refuses_a_setting_that_it_cannot_follow(tmp_path):
    folder = save_tiny_model(tmp_path, "bart", repetition_penalty=1.5)
    with pytest.raises(UserError, match="repetition_penalty"):
        Summarizer.load(folder, preset="exact")
