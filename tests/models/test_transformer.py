import json

import pytest
import torch
from safetensors.torch import load_file
from transformers import AutoModelForSeq2SeqLM
from transformers.models.pegasus.modeling_pegasus import PegasusSinusoidalPositionalEmbedding

from ray_summ import Summarizer, UserError
from ray_summ.models.examples import TransformerExamples
from ray_summ.models.folders import MANIFEST, FoundModel, find_model, model_revision
from ray_summ.models.placements import PLACEMENTS, placement_dimensions
from ray_summ.models.transformer import Transformer
from ray_summ.records import Document
from ray_summ.text.documents import make_document
from tests.tiny_models import save_tiny_model

PAPER = {
    "whole": ((0, 511), (512, 1023)),
    "former-half": ((0, 255), (512, 767)),
    "latter-half": ((256, 511), (768, 1023)),
    "first-quarter": ((0, 127), (512, 639)),
    "second-quarter": ((128, 255), (640, 767)),
    "third-quarter": ((256, 383), (768, 895)),
    "fourth-quarter": ((384, 511), (896, 1023)),
    "auto": ((384, 511), (896, 1023)),
    "none": (),
}


def with_speakers(folder, placement="whole", scale=1.0, max_speakers=4):
    model = Transformer(FoundModel(folder, None))
    torch.manual_seed(0)
    model.add_speakers(placement, max_speakers, scale)
    return model


def examples(model, documents):
    maker = TransformerExamples(model.subwords(), 40, drop_long=False)
    return [maker(document, "Ann will come" + " soon" * index, None)[0] for index, document in enumerate(documents)]


@pytest.mark.parametrize("placement", PLACEMENTS)
def test_placements_are_the_papers_at_width_1024(placement):
    positions = PegasusSinusoidalPositionalEmbedding(512, 1024).create_weight()
    expected = [dimension for first, last in PAPER[placement] for dimension in range(first, last + 1)]
    assert placement_dimensions(placement, positions, sinusoidal=True) == expected


def test_auto_takes_the_stillest_dimensions_of_a_learned_table():
    positions = torch.randn(50, 8)
    positions[:, [1, 6]] *= 0.01
    assert placement_dimensions("auto", positions, sinusoidal=False) == [1, 6]


@pytest.mark.parametrize(("architecture", "seed"), [("bart", 0), ("bart", 1), ("pegasus", 0)])
def test_with_zero_speaker_vectors_logits_and_loss_are_the_stock_models(tmp_path, architecture, seed):
    model = with_speakers(folder := save_tiny_model(tmp_path, architecture, seed), scale=0.0)
    batch = model.make_batch(examples(model, [Document("Lunch is at noon today."), Document("Yes.")]))
    batch["speakers"] += 1
    labels = batch["target"].masked_fill(~batch["target_mask"], -100)
    stock = AutoModelForSeq2SeqLM.from_pretrained(folder)(batch["source"], batch["source_mask"], labels=labels)
    torch.testing.assert_close(model.logits(batch), stock.logits[batch["target_mask"]], atol=1e-4, rtol=1e-4)
    loss, count = model(batch)
    torch.testing.assert_close(loss / count, stock.loss)


@pytest.mark.parametrize("placement", ["second-quarter", "none"])
def test_a_speaker_changes_only_its_placements_dimensions(tiny_pegasus, placement):
    speakers = with_speakers(tiny_pegasus, placement).speakers
    added = speakers(torch.zeros(4, 32), torch.tensor([5, 5, 5, 5]), torch.tensor([0, 1, 2, 5]))
    assert not added[0].any()
    assert added[1].nonzero().flatten().tolist() == ([] if placement == "none" else [4, 5, 6, 7, 20, 21, 22, 23])
    assert torch.equal(added[3], added[1]), "the fifth speaker of a table of four takes the first row"
    assert placement == "none" or not torch.equal(added[1], added[2])


def test_padding_changes_no_loss(tiny_model, dialogues):
    model = with_speakers(tiny_model)
    made = examples(model, [make_document(dialogues[0]), make_document("Ann: Hi\nBo: Hello")])
    alone = sum(model(model.make_batch([example]))[0] for example in made)
    torch.testing.assert_close(model(model.make_batch(made))[0], alone)


def test_a_saved_model_reloads_whole(tiny_model, dialogues, tmp_path):
    model = with_speakers(tiny_model, "fourth-quarter")
    model.save(tmp_path)
    with find_model(str(tmp_path)) as found:
        reloaded = Transformer(found)
    batch = model.make_batch(examples(reloaded, map(make_document, dialogues[:2])))
    assert torch.equal(reloaded.logits(batch), model.logits(batch))
    assert {path.suffix for path in tmp_path.rglob("*.*")} <= {".json", ".safetensors"}
    with pytest.raises((OSError, ValueError)):
        AutoModelForSeq2SeqLM.from_pretrained(tmp_path)


def test_a_model_from_a_newer_release_is_refused(tiny_bart, tmp_path):
    with_speakers(tiny_bart).save(tmp_path)
    (tmp_path / MANIFEST).write_text(json.dumps({"format_version": 99, "kind": "transformer"}))
    with pytest.raises(UserError, match="newer"):
        Summarizer.load(tmp_path)


def test_the_revision_changes_with_the_weights(tmp_path):
    first = model_revision(FoundModel(save_tiny_model(tmp_path, "bart", seed=0), None))
    assert (
        model_revision(FoundModel(str(tmp_path), None))
        == first
        != model_revision(FoundModel(save_tiny_model(tmp_path, "bart", seed=2), None))
    )


def test_pegasus_loads_from_bin_weights_with_no_position_table(tmp_path, dialogues):
    folder = save_tiny_model(tmp_path, "pegasus")
    expected = Summarizer.load(folder, preset="exact").summarize(dialogues[0])
    weights = load_file(tmp_path / "model.safetensors")
    torch.save({k: v.clone() for k, v in weights.items() if "positions" not in k}, tmp_path / "pytorch_model.bin")
    (tmp_path / "model.safetensors").unlink()
    assert Summarizer.load(folder, preset="exact").summarize(dialogues[0]) == expected


@pytest.mark.parametrize(("removed", "message"), [("model.safetensors", "Cannot load"), ("tokenizer*", "tokenizer")])
def test_an_incomplete_folder_is_refused(tmp_path, removed, message):
    save_tiny_model(tmp_path, "bart")
    for path in tmp_path.glob(removed):
        path.unlink()
    with pytest.raises(UserError, match=message):
        Summarizer.load(tmp_path)
