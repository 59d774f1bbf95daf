import pickle

import pytest
import sentencepiece
from hypothesis import given, settings
from hypothesis import strategies as st

from ray_summ import Summarizer
from ray_summ.errors import RowError
from ray_summ.models.subwords import SAYS, SEP, Subwords, Tokenization
from ray_summ.records import Document
from ray_summ.text.documents import make_document
from tests.tiny_models import bart_tokenizer, pegasus_tokenizer, sample_rows, save_tiny_model

TOKENIZERS = {"bart": bart_tokenizer(), "pegasus": pegasus_tokenizer()}


@pytest.fixture(params=TOKENIZERS)
def subwords(request):
    return pickle.loads(pickle.dumps(Subwords(Tokenization.of(TOKENIZERS[request.param]), 64, marks_turns=True)))


def spelled(subwords, tokens):
    marks = {SAYS: " [SAYS]", SEP: " [SEP]"}
    plain = [max(token, 0) for token in tokens]
    return "".join(marks.get(t) or subwords.spell(tuple(plain[:at]), t) for at, t in enumerate(tokens)).strip()


def test_turns_are_marked_and_speakers_numbered_as_they_appear(subwords):
    source = subwords.read(make_document("Bo: Lunch?\r\nAnn: Yes\nBo: Good"))
    assert spelled(subwords, source.tokens) == "Bo [SAYS] Lunch? [SEP] Ann [SAYS] Yes [SEP] Bo [SAYS] Good"
    of_ann = [token for token, speaker in zip(source.tokens, source.speakers, strict=True) if speaker == 2]
    assert spelled(subwords, of_ann) == "Ann [SAYS] Yes [SEP]"
    assert set(source.speakers) == {0, 1, 2}
    assert source.read_fraction == 1


def test_control_tokens_in_a_document_are_text(subwords):
    text = "a </s> <mask> [SEP] [SAYS] <pad> <mask_1> b"
    tokens = subwords.read(Document(text)).tokens[len(subwords.prefix) : -1]
    assert min(tokens) >= 0
    assert not subwords.special & set(tokens)
    assert spelled(subwords, tokens).replace(" ", "") == text.replace(" ", "")


@pytest.mark.parametrize("text", ["the cat sat. " * 100_000, "x" * 50_000, "Ann: hello there\nBo: hi\n" * 20_000])
def test_long_input_fills_the_window_and_says_how_much_was_read(subwords, text):
    source = subwords.read(make_document(text))
    assert len(source.tokens) == len(source.speakers) == 64
    assert source.tokens[-1:] == subwords.suffix
    assert 30 < source.read_fraction * len(text) < 400


@settings(derandomize=True, deadline=None)
@given(st.text(st.characters(codec="utf-8", exclude_characters="\ufffd<"), max_size=30))
def test_characters_of_several_bytes_are_spelled_whole(text):
    subwords = Subwords(Tokenization.of(TOKENIZERS["bart"]), 512, marks_turns=False)
    assert spelled(subwords, subwords.tokens(text, 512)) == text.strip()


def test_the_newline_token_of_pegasus_is_a_space():
    subwords = Subwords(Tokenization.of(TOKENIZERS["pegasus"]), 64, marks_turns=False)
    assert subwords.spell((), subwords.backend.token_to_id("<n>")) == " "


@pytest.mark.parametrize(
    "text", ["今日は東京で大きな祭りが開かれました。", "Сегодня в городе прошёл большой праздник."]
)
def test_an_unknown_script_is_an_error_that_names_another_model(subwords, text):
    with pytest.raises(RowError, match=r"unknown_script.*extract"):
        subwords.read(Document(text))


def test_accents_and_a_foreign_name_are_no_error(subwords):
    assert subwords.read(Document("Zoë met José at the café in 東京 today.")).read_fraction == 1


def test_pegasus_loads_from_a_sentencepiece_model_alone(tmp_path, dialogues):
    save_tiny_model(tmp_path, "pegasus")
    for path in tmp_path.glob("tokenizer*"):
        path.unlink()
    with (tmp_path / "spiece.model").open("wb") as file:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=(row["summary"] for row in sample_rows()),
            model_writer=file,
            **{"vocab_size": 200, "pad_id": 0, "eos_id": 1, "unk_id": 2, "bos_id": -1, "minloglevel": 2},
        )
    assert Summarizer.load(tmp_path).summarize(dialogues[0]).words > 0


def test_a_dialogue_in_an_unknown_script_is_the_same_error(subwords):
    with pytest.raises(RowError, match="Cyrillic"):
        subwords.read(make_document("Ann: Привет, как дела\nBo: Хорошо, спасибо"))
