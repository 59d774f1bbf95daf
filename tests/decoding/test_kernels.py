import os
import subprocess
import sys

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from ray_summ.decoding.ancestry import Ancestry
from ray_summ.decoding.compiled_attention import CompiledAttention
from ray_summ.decoding.engine import top_candidates
from ray_summ.decoding.kernels import choose_kernels, slot_kernels
from ray_summ.decoding.products import cpu_product, int8_product
from ray_summ.decoding.ragged_attention import RaggedAttention
from ray_summ.decoding.transformer_step import TransformerGenerator
from ray_summ.models.folders import FoundModel
from ray_summ.models.generator import Move
from ray_summ.models.transformer import Transformer
from ray_summ.text.documents import make_document
from tests.tiny_models import save_tiny_model

needs_int8 = pytest.mark.skipif(
    cpu_product(quantized=True) is not int8_product, reason="no int8 kernels on this processor"
)


def relative_error(product, rows, weight, bias):
    expected = rows @ weight.T + bias
    return float((product(rows) - expected).std() / expected.std(dim=0).mean())


@pytest.mark.parametrize("quantized", [False, True])
def test_a_row_does_not_depend_on_its_neighbours(quantized):
    torch.manual_seed(0)
    weight, bias, rows = torch.randn(96, 256), torch.randn(96), torch.randn(40, 256)
    rows[7] *= 1000
    product = cpu_product(quantized)(weight, bias, None)
    together = product(rows)
    for count in (1, 2, 5):
        assert torch.equal(product(rows[:count]), together[:count])
    assert relative_error(product, rows[:7], weight, bias) < (0.03 if quantized else 1e-5)


@needs_int8
def test_calibration_tames_an_outlying_input():
    torch.manual_seed(0)
    weight, bias, rows = torch.randn(96, 256), torch.randn(96), torch.randn(128, 256)
    rows[:, 3] = 80 + 5 * torch.randn(128)
    plain, calibrated = (
        relative_error(int8_product(weight, bias, seen), rows[64:], weight, bias) for seen in (None, rows[:64])
    )
    assert calibrated < plain / 4


@needs_int8
def test_int8_does_not_saturate_without_vnni():
    script = (
        "import torch; from ray_summ.decoding.products import int8_product;"
        "print(float(int8_product(torch.ones(64, 256), torch.zeros(64), None)(torch.ones(4, 256)).min()))"
    )
    output = subprocess.check_output([sys.executable, "-c", script], env=os.environ | {"ONEDNN_MAX_CPU_ISA": "AVX2"})
    assert float(output) == pytest.approx(256, rel=1e-4)


@pytest.mark.parametrize("architecture", ["bart", "pegasus"])
@pytest.mark.parametrize(("kind", "tolerance"), [("exact", 1e-4), ("balanced", 0.1), ("slots in bfloat16", 0.1)])
@torch.no_grad()
def test_the_step_follows_the_training_pass_with_speakers(tmp_path, dialogues, architecture, kind, tolerance):
    model = Transformer(FoundModel(save_tiny_model(tmp_path, architecture, spread=0.1), None))
    model.add_speakers("latter-half", max_speakers=2, initial_scale=3.0)
    device = torch.device("cuda" if torch.cuda.is_available() and "slots" in kind else "cpu")
    if "slots" in kind:
        kernels = slot_kernels(model.config, device, torch.bfloat16, slots=2)
    else:
        kernels = choose_kernels(model.config, device, exact=kind == "exact")
    generator = TransformerGenerator(model, None, kernels)
    source = generator.read(make_document(dialogues[1]))
    target = generator.subwords.target("Musa will bring a watermelon.", 30)
    example = {"source": source.tokens, "speakers": source.speakers, "target": target}
    expected = model.logits(model.make_batch([example])).log_softmax(-1)
    state = generator.encode(source, None)
    inputs = [model.config.decoder_start_token_id, *target[:-1]]
    stepped = torch.cat([generator.advance([Move(state, [token], [0], [0])]) for token in inputs]).cpu()
    assert (stepped - expected).abs().max() < tolerance


@settings(derandomize=True, deadline=None)
@given(st.lists(st.lists(st.integers(0, 99), min_size=1, max_size=8), max_size=60))
def test_each_beam_sees_its_ancestors_and_nothing_else(steps):
    ancestry, stored, histories = Ancestry(), {}, [[]]
    for step, choices in enumerate(steps):
        parents = [choice % len(histories) for choice in choices]
        histories = [[*histories[parent], (step, row)] for row, parent in enumerate(parents)]
        stored |= {place: (step, row) for row, place in enumerate(ancestry.extend(parents).tolist())}
        for history, visible in zip(histories, ancestry.visible[:, : ancestry.used], strict=True):
            assert sorted(stored[place] for place in np.flatnonzero(visible)) == history


@pytest.mark.parametrize("vocabulary", [5, 900, 50265])
def test_top_candidates_is_topk(vocabulary):
    scores = torch.randn(6, vocabulary, generator=torch.Generator().manual_seed(0))
    scores[0, -1] = 9
    scores[1, :4] += 9
    expected = scores.topk(min(8, vocabulary))
    values, tokens = top_candidates(scores, 8)
    assert torch.equal(values, expected.values)
    assert torch.equal(tokens, expected.indices)


@needs_int8
@pytest.mark.parametrize("tokens", [1, 64, 101])
def test_compiled_attention_follows_float32_on_any_number_of_threads(tokens):
    def run(attention):
        torch.manual_seed(0)
        bias = torch.rand(tokens).log()
        handles = [attention.admit([3 + torch.randn(tokens, 2, 3, 12)], 1, own) for own in (None, bias)]
        results, rows = [], 1
        for step in range(40):
            parents = torch.randint(rows, (rows := 1 + step % 5,)).tolist()
            attention.begin_step(handles, [parents, parents])
            results += [attention.to_summary(0, torch.randn(2 * rows, 3, 3, 12))]
            results += [attention.to_source(0, 0.3 * torch.randn(2 * rows, 3, 12))]
        return torch.cat(results)

    compiled, threads = run(CompiledAttention(False)), torch.get_num_threads()
    torch.testing.assert_close(compiled, run(RaggedAttention()), atol=0.04, rtol=0)
    torch.set_num_threads(1)
    alone = run(CompiledAttention(False))
    torch.set_num_threads(threads)
    assert torch.equal(alone, compiled)


@needs_int8
@torch.no_grad()
def test_stored_weights_give_the_same_scores_and_a_damaged_file_is_replaced(tiny_bart, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    model = Transformer(FoundModel(tiny_bart, None))

    def scores(revision):
        generator = TransformerGenerator(
            model, None, choose_kernels(model.config, torch.device("cpu"), False), revision
        )
        return generator.advance([Move(generator.encode(generator.read(make_document("Hi.")), None), [2], [0], [0])])

    expected = scores("first")
    [file] = tmp_path.glob("ray-summ/*")
    file.write_bytes(file.read_bytes()[:-900] + bytes(900))
    assert torch.equal(scores("first"), expected)
    monkeypatch.setattr("ray_summ.decoding.converted.quantize", pytest.fail)
    assert torch.equal(scores("first"), expected)
