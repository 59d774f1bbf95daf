"""Cross-entropy over a large vocabulary, without the several copies of the logits that autograd would make."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

CPU_ROWS = 4  # of a vocabulary of 50,000, so many stay in a processor's cache


class _CrossEntropy(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, logits: Tensor, labels: Tensor, smoothing: float) -> Tensor:
        gradient, total = torch.empty_like(logits), logits.new_zeros((), dtype=torch.float32)
        rows = len(logits) if logits.is_cuda else CPU_ROWS
        for some, wanted, out in zip(
            logits.split(rows), labels[:, None].split(rows), gradient.split(rows), strict=True
        ):
            scores = some.log_softmax(-1, dtype=torch.float32)
            total -= (1 - smoothing) * scores.gather(1, wanted).sum() + smoothing * scores.mean(-1).sum()
            shares = scores.exp_().sub_(smoothing / logits.shape[1])
            out.copy_(shares.scatter_add_(1, wanted, shares.new_full(wanted.shape, smoothing - 1)))
        context.save_for_backward(gradient)
        return total

    @staticmethod
    def backward(context: Any, upstream: Tensor) -> tuple[Tensor, None, None]:
        return context.saved_tensors[0].mul_(upstream), None, None


def summed_cross_entropy(logits: Tensor, labels: Tensor, smoothing: float) -> Tensor:
    if not logits.requires_grad:
        return F.cross_entropy(logits.float(), labels, reduction="sum", label_smoothing=smoothing)
    return _CrossEntropy.apply(logits, labels, smoothing)
