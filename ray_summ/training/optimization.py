"""The optimiser and its schedule."""

import math

import torch
from torch import nn

from ray_summ.training.recipe import TrainSettings

ADAGRAD_ACCUMULATOR = 0.1


def make_optimizer(parameters: list[nn.Parameter], settings: TrainSettings) -> torch.optim.Optimizer:
    groups = [
        {"params": [p for p in parameters if p.ndim > 1], "weight_decay": settings.weight_decay},
        {"params": [p for p in parameters if p.ndim <= 1], "weight_decay": 0.0},  # biases and norms
    ]
    if settings.optimizer == "adagrad":
        return torch.optim.Adagrad(groups, settings.learning_rate, initial_accumulator_value=ADAGRAD_ACCUMULATOR)
    return torch.optim.AdamW(groups, settings.learning_rate, fused=True)


def learning_rate(settings: TrainSettings, step: int, total_steps: int) -> float:
    """For the update after `step` finished ones."""
    warmup_steps = math.ceil(settings.warmup * total_steps)
    if step < warmup_steps:
        return settings.learning_rate * (step + 1) / warmup_steps
    if settings.schedule == "constant":
        return settings.learning_rate
    return settings.learning_rate * (total_steps - step) / (total_steps - warmup_steps)
