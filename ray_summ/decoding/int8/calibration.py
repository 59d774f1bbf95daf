"""Typical inputs of a model's products, from one fixed text, so that quantization does not depend on the batch."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from ray_summ.models.scorers import PretrainedScorer, ScoringModel
from ray_summ.models.transformer import Transformer

READERS = ("q_proj", "k_proj", "fc1", "lm_head", "query", "intermediate.dense")
QUERY = "What did the repairs cost?"
SOURCE = (
    'The town council voted on Tuesday to reopen the harbour bridge, which has been closed since 2019. "We waited '
    'too long," said Maria Okafor, 54, who runs a bakery nearby. Repairs cost $3.2 million.\n'
    "Tom: are you coming tonight?\nLena: Yes! I'll bring the tickets :)"
)
SUMMARY = (
    "The harbour bridge will reopen after repairs that cost $3.2 million. Baker Maria Okafor says that the town "
    "waited too long. Lena is coming tonight and will bring Tom the tickets."
)


def for_generator(model: Transformer) -> dict[nn.Module, Tensor]:
    subwords = model.subwords()
    source, summary = (torch.tensor([subwords.target(text, subwords.window)]) for text in (SOURCE, SUMMARY))
    return _typical_inputs(model.network, partial(model.network, input_ids=source, labels=summary))


def for_selector(model: ScoringModel, network: nn.Module) -> dict[nn.Module, Tensor]:
    return _typical_inputs(network, partial(PretrainedScorer(model, torch.device("cpu")).scores, QUERY, [SOURCE]))


def _typical_inputs(network: nn.Module, run: Callable[[], object]) -> dict[nn.Module, Tensor]:
    """(tokens, width) for each product that reads a layer norm's output. The others have no fixed outliers."""
    inputs: dict[nn.Module, Tensor] = {}

    def remember(module: nn.Module, arguments: Any) -> None:
        inputs[module] = arguments[0][0]

    hooks = [m.register_forward_pre_hook(remember) for name, m in network.named_modules() if name.endswith(READERS)]
    run()
    for hook in hooks:
        hook.remove()
    return inputs
