import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from llvmlite.binding import get_host_cpu_features

from ray_summ import Summarizer
from ray_summ.decoding import conversion
from ray_summ.decoding.int8 import product, tile
from ray_summ.decoding.int8.attention import Int8Attention
from ray_summ.decoding.int8.product import Int8
from ray_summ.decoding.ragged_attention import RaggedAttention
from tests.decoding import int8_checks
from tests.tiny_models import save_tiny_model

pytestmark = pytest.mark.skipif(not tile.IS_SUPPORTED, reason="no int8 kernels on this processor")


def relative_error(product, rows, weight, bias):
    expected = rows @ weight.T + bias
    return float((product(rows) - expected).std() / expected.std(dim=0).mean())


@pytest.mark.parametrize("feature", [choice.feature for choice in tile.CHOICES if choice.zero])
def test_each_x86_instruction_set_gives_the_right_numbers(feature):
    if not get_host_cpu_features().get(feature[1:]):
        pytest.skip("this processor lacks it")
    only = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": feature + ",+avx512bw" * (feature == "+avx512vnni")}
    output = subprocess.check_output([sys.executable, "-m", "tests.decoding.int8_checks"], env=os.environ | only)
    assert output.decode().strip() == feature


def test_this_processor_gives_the_right_numbers():
    int8_checks.check_products(np.random.default_rng(0))
    int8_checks.check_attention(np.random.default_rng(0))


def test_gelu_is_torchs_and_a_nan_is_passed_on():
    rows = torch.linspace(-40, 40, 64 * 1024).view(-1, 64)
    torch.testing.assert_close(product.gelu(rows.clone()), torch.nn.functional.gelu(rows), atol=2e-5, rtol=0)
    rows[1, 5] = float("nan")
    out = Int8(torch.ones(3, 64), torch.ones(3), None)(product.gelu(rows[:2]))
    assert out.isnan().tolist() == [[False] * 3, [True] * 3]


def test_a_config_may_leave_a_size_to_its_default(tmp_path):
    file = Path(save_tiny_model(tmp_path, "bart", encoder_heads=16), "config.json")
    file.write_text(file.read_text().replace('"encoder_attention_heads": 16,', ""))
    assert Summarizer.load(tmp_path).summarize("Rain fell all night.").text


def test_calibration_tames_an_outlying_input():
    torch.manual_seed(0)
    weight, bias, rows = torch.randn(96, 256), torch.randn(96), torch.randn(128, 256)
    rows[:, 3] = 80 + 5 * torch.randn(128)
    plain, calibrated = (
        relative_error(Int8(weight, bias, seen), rows[64:], weight, bias) for seen in (None, rows[:64])
    )
    assert calibrated < plain / 2


def test_a_large_value_does_not_use_up_a_rows_levels():
    torch.manual_seed(0)
    weight, rows = torch.randn(96, 1024 + 80), torch.randn(64, 1024 + 80)
    rows[:, 7], weight[:, 7] = 100, 0
    assert relative_error(Int8(weight, torch.zeros(96), None), rows, weight, 0) < 0.1  # plain rounding gives 0.23


@pytest.mark.skipif(tile.WEIGHT_LEVELS < 127 or not tile.ZERO, reason="no VNNI")
def test_the_kernels_for_amx_agree_with_the_others(monkeypatch):
    torch.manual_seed(0)
    layer, rows = Int8(torch.randn(90, 256), torch.randn(90), torch.randn(9, 256)), torch.randn(40, 256)
    results = []
    for has_amx in (False, True):
        monkeypatch.setattr(product, "HAS_AMX", has_amx)
        results.append(layer(rows))
        assert torch.equal(layer(rows[:1]), results[-1][:1])
    torch.testing.assert_close(*results)


@pytest.mark.parametrize(("tokens", "depth"), [(1, 16), (64, 64), (101, 80)])
def test_attention_follows_float32_on_any_number_of_threads(tokens, depth):
    def run(attention):
        torch.manual_seed(0)
        bias, small = torch.rand(tokens).log(), depth**-0.5
        bias[1:2] = float("-inf")
        # Its pages are used again, and must not show through.
        attention.release(attention.admit([1e9 * torch.randn(2 * tokens, 2, 3, depth)], 1, None))
        handles = [attention.admit([3 + torch.randn(tokens, 2, 3, depth)], 1, own) for own in (None, bias)]
        results, rows = [attention.within_source(small**0.5 * torch.randn(tokens, 3, 3, depth))], 1
        for step in range(40):
            parents = torch.randint(rows, (rows := 1 + step % 8,)).tolist()
            attention.run_decoder(len, parents, handles, [parents, parents])
            results += [attention.to_summary(0, torch.randn(2 * rows, 3, 3, depth))]
            results += [attention.to_source(0, small * torch.randn(2 * rows, 3, depth))]
        return torch.cat(results)

    compiled, threads = run(Int8Attention()), torch.get_num_threads()
    torch.testing.assert_close(compiled, run(RaggedAttention()), atol=0.07, rtol=0)
    torch.set_num_threads(1)
    alone = run(Int8Attention())
    torch.set_num_threads(threads)
    assert torch.equal(alone, compiled)


@pytest.fixture
def summarize_as_if_from_a_hub(tiny_model, tiny_reranker, dialogues, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr("ray_summ.decoding.loading.is_from_hub", lambda found: True)
    return lambda: list(
        Summarizer.load(tiny_model, selector=tiny_reranker, device="cpu").summarize_many(dialogues[:6], query="Who?")
    )


def test_stored_weights_give_the_same_summaries_and_a_damaged_file_is_replaced(
    summarize_as_if_from_a_hub, tmp_path, monkeypatch
):
    expected = summarize_as_if_from_a_hub()
    _, file = sorted(tmp_path.glob("cache/ray-summ/*.pt"), key=os.path.getsize)
    whole = file.read_bytes()
    for damaged in (whole[:-900], whole[:60000] + bytes(9000) + whole[69000:]):
        file.unlink()
        file.write_bytes(damaged)
        assert summarize_as_if_from_a_hub() == expected
        assert file.read_bytes() != damaged
    monkeypatch.setattr(conversion, "Converter", pytest.fail)
    assert summarize_as_if_from_a_hub() == expected


def test_a_cache_that_cannot_be_written_changes_nothing(summarize_as_if_from_a_hub, tmp_path):
    (tmp_path / "cache").write_text("in the way")
    without = summarize_as_if_from_a_hub()
    (tmp_path / "cache").unlink()
    assert summarize_as_if_from_a_hub() == without
