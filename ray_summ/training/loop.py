"""The one training loop. It runs alone or as one rank of a `torch.distributed` group, and knows nothing of Ray."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from itertools import chain, islice
from typing import NamedTuple

import numpy as np
import torch
import torch.distributed as dist
from torch import Tensor
from torch.nn.parallel import DistributedDataParallel

from ray_summ.errors import UserError
from ray_summ.models.examples import Example
from ray_summ.models.hardware import avoid_attention_plans, has_fast_bfloat16, keep_few_kernels
from ray_summ.models.trainable import Batch, Trainable
from ray_summ.training.batching import epoch_batches, micro_batches
from ray_summ.training.checkpoint_store import CheckpointStore, TrainingState
from ray_summ.training.dropout import QuickDropout
from ray_summ.training.optimization import learning_rate, make_optimizer
from ray_summ.training.recipe import TrainSettings
from ray_summ.training.shards import Shards

VALIDATION_WINDOW = 512  # examples that a rank sorts by length together


class DivergedError(UserError):
    """The loss is not finite."""


class StepReport(NamedTuple):
    step: int
    total_steps: int
    loss: float
    learning_rate: float
    validation_loss: float | None


class Trainer:
    def __init__(self, model: Trainable, settings: TrainSettings, device: torch.device) -> None:
        keep_few_kernels()
        avoid_attention_plans(device)
        self.model, self.settings, self.device = model.to(device), settings, device
        self.pass_tokens = settings.micro_batch_tokens
        if device.type == "cpu":
            self.pass_tokens = min(self.pass_tokens, model.cpu_tokens)
        self.rank, self.ranks = (dist.get_rank(), dist.get_world_size()) if dist.is_initialized() else (0, 1)
        self.parallel = DistributedDataParallel(model, broadcast_buffers=False) if self.ranks > 1 else None
        self.parameters = [parameter for parameter in model.parameters() if parameter.requires_grad]
        self.optimizer = make_optimizer(self.parameters, settings)
        # Under autocast, cuDNN's recurrent layers may run in float16, whose gradients underflow.
        is_unsafe = device.type == "cuda" and any(isinstance(module, torch.nn.RNNBase) for module in model.modules())
        by_default = has_fast_bfloat16(device) and not is_unsafe
        self.in_bfloat16 = by_default if settings.precision == "auto" else settings.precision == "bfloat16"

    def fit(
        self, train: Shards, val: Shards | None, store: CheckpointStore, report: Callable[[StepReport], None]
    ) -> TrainingState:
        """Goes on from the store's latest checkpoint. Rank 0 saves and reports."""
        settings = self.settings
        epoch_steps = math.ceil(len(train) / settings.batch_size)
        total_steps = settings.epochs * epoch_steps
        state = store.restore(self.model, self.optimizer)
        saved_at = time.monotonic()
        for numbers in self._batches(train, *divmod(state.step, epoch_steps)):
            rate = learning_rate(settings, state.step, total_steps)
            loss = self.compute_gradients(train, numbers, state.step)
            for group in self.optimizer.param_groups:
                group["lr"] = rate
            self.optimizer.step()
            state.step += 1
            state.finished = state.step == total_steps
            validation_loss = None
            at_validation = state.finished or state.step % (settings.validate_every or epoch_steps) == 0
            if at_validation:
                validation_loss = self.validate(val) if val else None
                _note_validation(state, validation_loss, total_steps)
            if self.rank == 0:
                if at_validation or time.monotonic() - saved_at >= 60 * settings.checkpoint_minutes:
                    store.save(state, self.model, self.optimizer)
                    saved_at = time.monotonic()
                report(StepReport(state.step, total_steps, loss, rate, validation_loss))
        return state

    def compute_gradients(self, shards: Shards, numbers: np.ndarray, step: int) -> float:
        """Leaves the clipped gradient of the global batch's mean loss in the parameters, and returns that loss."""
        torch.manual_seed(int(np.random.SeedSequence([self.settings.seed, step, self.rank]).generate_state(1)[0]))
        self.model.train()
        self.optimizer.zero_grad()
        own = numbers[self.rank :: self.ranks]
        # A rank that the batch does not reach must still join the sum of gradients, so it adds zeros.
        weight, own = (1.0, own) if len(own) else (0.0, numbers[:1])
        runs = micro_batches(shards.examples(own), self.pass_tokens)
        totals = torch.zeros(2, device=self.device)
        for run in runs:
            with self.parallel.no_sync() if self.parallel and run is not runs[-1] else nullcontext():
                loss, count = self._forward(self.parallel or self.model, run)
                (loss * weight).backward()
            totals += weight * torch.stack([loss.detach(), count])
        loss_sum, count_sum = self._sum_over_ranks(totals)
        gradients = [parameter.grad for parameter in self.parameters if parameter.grad is not None]
        to_mean = self.ranks / count_sum  # DistributedDataParallel has divided by the ranks
        norm = float(torch.nn.utils.get_total_norm(gradients)) * to_mean
        if not math.isfinite(loss_sum + norm):
            raise DivergedError(f"The loss is not finite at step {step + 1}: lower train.learning_rate in a new run.")
        torch._foreach_mul_(gradients, to_mean * min(1.0, self.settings.clip / max(norm, 1e-12)))
        return loss_sum / count_sum

    @torch.no_grad()
    def validate(self, shards: Shards) -> float:
        self.model.eval()
        totals = torch.zeros(2, device=self.device, dtype=torch.float64)
        own = np.arange(self.rank, len(shards), self.ranks)
        for start in range(0, len(own), VALIDATION_WINDOW):
            examples = sorted(shards.examples(own[start : start + VALIDATION_WINDOW]), key=lambda e: -e["length"])
            for run in micro_batches(examples, self.pass_tokens // 2):
                totals += torch.stack(self._forward(self.model, run))
        loss_sum, count_sum = self._sum_over_ranks(totals)
        if not math.isfinite(loss_sum):
            raise DivergedError("The validation loss is not finite: lower train.learning_rate in a new run.")
        return loss_sum / count_sum

    def _batches(self, train: Shards, first_epoch: int, steps_done: int) -> Iterator[np.ndarray]:
        settings = self.settings
        epochs = range(first_epoch, settings.epochs)
        batches = (epoch_batches(train.lengths, settings.batch_size, settings.seed, epoch) for epoch in epochs)
        return islice(chain.from_iterable(batches), steps_done, None)

    def _forward(
        self, model: Callable[[Batch], tuple[Tensor, Tensor]], examples: Sequence[Example]
    ) -> tuple[Tensor, Tensor]:
        batch = {name: tensor.to(self.device) for name, tensor in self.model.make_batch(examples).items()}
        dropout = QuickDropout() if self.device.type == "cpu" else nullcontext()
        with torch.autocast(self.device.type, torch.bfloat16, enabled=self.in_bfloat16), dropout:
            return model(batch)

    def _sum_over_ranks(self, values: Tensor) -> list[float]:
        if self.ranks > 1:
            dist.all_reduce(values)
        return values.tolist()


def _note_validation(state: TrainingState, loss: float | None, total_steps: int) -> None:
    """With no validation data, the latest model counts as the best."""
    if loss is not None:
        state.history.append({"step": state.step, "percent": 100 * state.step / total_steps, "validation_loss": loss})
    if loss is None or state.best_loss is None or loss < state.best_loss:
        state.best_step, state.best_loss = state.step, loss
