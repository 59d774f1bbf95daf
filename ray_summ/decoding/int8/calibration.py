"""Typical inputs of a model's products, from one fixed text, so that quantization does not depend on the batch."""

from typing import Any

import torch
from torch import Tensor, nn

from ray_summ.models.subwords import Subwords
from ray_summ.models.transformer import Transformer

SOURCE = (
    'The town council voted on Tuesday to reopen the harbour bridge, which has been closed since 2019. "We waited '
    'too long," said Maria Okafor, 54, who runs a bakery nearby. Repairs cost $3.2 million.\n'
    "Tom: are you coming tonight?\nLena: Yes! I'll bring the tickets :)"
)
SUMMARY = (
    "The harbour bridge will reopen after repairs that cost $3.2 million. Baker Maria Okafor says that the town "
    "waited too long. Lena is coming tonight and will bring Tom the tickets."
)


def typical_inputs(model: Transformer, subwords: Subwords) -> dict[nn.Module, Tensor]:
    """(tokens, width) for each product that reads a layer norm's output. The others have no fixed outliers."""
    inputs: dict[nn.Module, Tensor] = {}

    def remember(module: nn.Module, arguments: Any) -> None:
        inputs[module] = arguments[0][0]

    readers = ("q_proj", "k_proj", "fc1", "lm_head")
    hooks = [
        m.register_forward_pre_hook(remember) for name, m in model.network.named_modules() if name.endswith(readers)
    ]
    source, summary = (torch.tensor([subwords.target(text, subwords.window)]) for text in (SOURCE, SUMMARY))
    model.network(input_ids=source, labels=summary)
    for hook in hooks:
        hook.remove()
    return inputs
