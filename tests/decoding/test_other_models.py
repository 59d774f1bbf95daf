import pytest

from ray_summ import Summarizer, UserError
from ray_summ.decoding.loading import load_writer
from ray_summ.decoding.presets import PRESETS
from ray_summ.models.folders import FoundModel
from tests.decoding.test_exact import generated, plain_request, run
from tests.tiny_models import save_other_architecture


@pytest.mark.parametrize("architecture", ["t5", "mt5", "mbart"])
def test_other_architectures_give_the_tokens_of_generate_and_take_the_controls(tmp_path, dialogues, architecture):
    folder, texts = save_other_architecture(tmp_path, architecture), dialogues[:6]
    writer = load_writer(FoundModel(folder, None), PRESETS["exact"], "cpu")
    assert run(writer.engine, [plain_request(writer, text) for text in texts]) == (expected := generated(folder, texts))
    assert len(set(expected)) > 1
    speaker = texts[0].partition(":")[0]
    summary = Summarizer.load(folder).summarize(texts[0], speaker=speaker, words=6)
    assert summary.text.startswith(speaker)
    assert summary.words <= 6


def test_an_encoder_alone_is_refused(tiny_reranker):
    with pytest.raises(UserError, match="give an encoder-decoder"):
        Summarizer.load(tiny_reranker)
