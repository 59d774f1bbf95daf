"""Length control, on a generator whose likely sentences are known."""

import math

import pytest
import torch

from ray_summ import Controls, Summarizer, UserError
from ray_summ.decoding.abilities import Abilities
from ray_summ.decoding.presets import PRESETS
from ray_summ.decoding.writer import Writer
from ray_summ.models.generator import SearchSettings, Source
from ray_summ.selection.weighing import Weigher

LONG_SOURCE = "Some more words go here. " * 100
STORY = "Rain fell all night. The river rose above its banks. Mr. Lee moved his cows to the hill."


class ScriptedGenerator:
    """Writes one of several texts, each with the given probability. A `+` joins tokens within a word."""

    capacity, max_positions, usual_words = 4, 400, None
    counts_down = takes_weights = False

    def __init__(self, texts, **settings):
        split = {text: text.replace(".", "|.").replace("+", "|").replace(" ", "| ").split("|") for text in texts}
        self.pieces = ["", "", *sorted({piece for pieces in split.values() for piece in pieces})]
        self.scripts = [([0, *map(self.pieces.index, split[text]), 1], share) for text, share in texts.items()]
        self.settings = SearchSettings(start_token=0, end_token=1, no_repeat_ngram=0, **settings)

    def read(self, document, weights=None):
        return Source([0], 1.0, lambda before, token: self.pieces[token])

    def encode(self, source, words):
        return [[]]

    def advance(self, moves):
        rows = []
        for move in moves:
            move.state[:] = [[*move.state[p], token] for p, token in zip(move.parents, move.tokens, strict=True)]
            for history in move.state:
                row = torch.full((len(self.pieces),), math.exp(-30))
                for tokens, share in self.scripts:
                    if tokens[: len(history)] == history:
                        row[tokens[len(history)]] += share
                rows.append((row / row.sum()).log())
        return torch.stack(rows)

    def release(self, state):
        pass

    def free_memory(self):
        pass


def scripted(generator):
    writer = Writer(generator, PRESETS["balanced"])
    return Summarizer("scripted", "balanced", Abilities(generator.max_positions), Weigher(None, pytest.fail), writer)


def summarize(texts, source=LONG_SOURCE, settings=None, **controls):
    generator = ScriptedGenerator({texts: 1} if isinstance(texts, str) else texts, **settings or {})
    summary = scripted(generator).summarize(source, **controls)
    return summary.text, summary.finish_reason


def test_with_room_the_model_ends_by_itself():
    assert summarize(STORY) == summarize(STORY, max_words=50) == (STORY, "stop")


@pytest.mark.parametrize("limit", [10, 11, 12, 17])
def test_a_ceiling_ends_on_a_whole_sentence_and_not_on_an_abbreviation(limit):
    assert summarize(STORY, max_words=limit) == ("Rain fell all night. The river rose above its banks.", "length")


def test_the_models_own_token_limit_ends_on_a_whole_sentence():
    assert summarize(STORY, settings={"max_tokens": 9}) == ("Rain fell all night.", "length")


def test_a_budget_lifts_the_models_own_token_limit():
    assert summarize(STORY, settings={"max_tokens": 9}, max_words=40) == (STORY, "stop")


def test_where_no_sentence_fits_the_summary_ends_on_a_whole_word():
    assert summarize("Rain fell un+believ+ably hard today.", max_words=3) == ("Rain fell unbelievably", "cut")
    assert summarize("Rain fell un+believ+ably hard today.", settings={"max_tokens": 4}) == ("Rain fell", "cut")


def test_a_decimal_point_ends_no_sentence():
    assert summarize("Prices rose. They hit 3.+5 dollars a kilo.", max_words=5) == ("Prices rose.", "length")


def test_an_aim_takes_a_less_likely_ending_that_fits():
    texts = {"Rain fell. The river rose above its banks at dawn.": 0.9, "Rain fell. The river rose.": 0.1}
    assert summarize(texts, words=5) == ("Rain fell. The river rose.", "stop")


def test_an_aim_goes_on_where_the_model_would_rather_stop():
    texts = {"Rain fell.": 0.9, "Rain fell. The river rose above its banks.": 0.1}
    assert summarize(texts)[0] == "Rain fell."
    assert summarize(texts, words=8)[0] == "Rain fell. The river rose above its banks."


def test_an_aim_adds_no_full_stop_that_the_model_would_not():
    texts = {"The river rose above its banks.": 0.999, "The river rose above.": 0.001}
    assert summarize(texts, words=4) == ("The river rose above", "cut")


def test_an_aim_beyond_the_source_does_not_pad_the_summary():
    texts = {"Rain fell all night.": 0.9, "Rain fell all night. Then dragons came.": 0.1}
    assert summarize(texts, source="It rained through the whole of the night.", words=50)[0] == "Rain fell all night."


@pytest.mark.parametrize(("sentences", "words"), [(1, 4), (2, 10), (3, 18), (5, 18)])
def test_sentences_are_counted(sentences, words):
    assert summarize(STORY, sentences=sentences)[0] == " ".join(STORY.split()[:words])


def test_the_minimum_length_shrinks_with_the_source():
    texts = {"Rain fell.": 0.9, STORY.replace(" all night", ""): 0.1}
    assert summarize(texts, settings={"min_tokens": 12})[0].endswith("hill.")
    assert summarize(texts, source="It rained all through the night.", settings={"min_tokens": 12})[0] == "Rain fell."


def test_no_summary_is_longer_than_its_source():
    assert summarize(STORY, source="It rained all through the night.")[0] == "Rain fell all night."


def test_a_full_stop_that_falls_off_the_beam_still_gives_an_ending():
    rivals = {f"Rain fell all night {place} and went on.": 0.24 for place in ("here", "there", "again", "long")}
    assert (
        summarize(rivals | {"Rain fell all night.": 0.04}, settings={"beams": 1}, words=5)[0] == "Rain fell all night."
    )


def test_an_aim_prefers_an_ending_with_its_full_stop():
    assert summarize({'He said "we won"': 0.7, "He said they won.": 0.3}, words=4)[0] == "He said they won."


def test_the_beam_widens_near_an_aim():
    texts = {"Rain fell all through the long night.": 0.7, "It rained all night.": 0.3}
    assert summarize(texts, settings={"beams": 1}, words=4)[0] == "It rained all night."


@pytest.mark.parametrize(
    "sentence",
    ['Ann bought a 55" TV.', "Ann is sad :( today.", 'He said "We won. We are glad."', "He is ranked No. 1 now."],
)
def test_marks_inside_a_sentence_do_not_hide_its_end(sentence):
    assert summarize(f"{sentence} Bo came too.", sentences=1) == (sentence, "length")


def test_a_fragment_is_not_the_sentence_that_was_asked_for():
    assert summarize({"Rain fell hard.": 0.9, "Rain fell hard. The.": 0.1}, sentences=2)[0] == "Rain fell hard."


def test_a_model_that_counts_down_may_not_stop_after_a_word_that_needs_more(monkeypatch):
    texts = {"Rain fell on the.": 0.8, "Rain fell on Monday.": 0.2}
    assert summarize(texts, words=4)[0] == "Rain fell on the."
    monkeypatch.setattr(ScriptedGenerator, "usual_words", 4)
    monkeypatch.setattr(ScriptedGenerator, "counts_down", True)
    assert summarize(texts, words=4)[0] == summarize(texts)[0] == "Rain fell on Monday."


def test_an_unenforced_length_is_left_to_the_model():
    summarizer = scripted(ScriptedGenerator({STORY: 1}))
    [summary] = filter(None, summarizer.steps([(LONG_SOURCE, Controls(words=5, enforced=False))]))
    assert summary.text == STORY


def test_a_source_shorter_than_any_sentence_is_its_own_summary():
    assert summarize(STORY, source="Wet\nnight") == ("Wet night", "length")


def test_a_source_that_cannot_be_encoded_fails_alone(monkeypatch):
    generator = ScriptedGenerator({STORY: 1})
    states = iter([lambda: [[]], lambda: [][0], lambda: [[]]])
    monkeypatch.setattr(generator, "encode", lambda *_: next(states)())
    summaries = scripted(generator).summarize_many([STORY] * 3)
    assert [summary.finish_reason for summary in summaries] == ["stop", "error", "stop"]


def test_a_budget_beyond_the_decoders_positions_is_refused():
    with pytest.raises(UserError, match="more than this model can write"):
        summarize(STORY, words=400)


def test_running_out_of_device_memory_shrinks_the_batch(monkeypatch):
    generator = ScriptedGenerator({STORY: 1})
    advance = generator.advance

    def with_room_for(most):
        def limited(moves):
            scores = advance(moves)  # so that the states have moved on when it fails
            if len(moves) > most:
                raise torch.OutOfMemoryError
            return scores

        monkeypatch.setattr(generator, "advance", limited)
        return [summary.text for summary in scripted(generator).summarize_many([LONG_SOURCE] * 5)]

    assert with_room_for(1) == [STORY] * 5
    with pytest.raises(UserError, match="no memory for even one"):
        with_room_for(0)
