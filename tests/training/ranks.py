"""Gradients of some batches, computed by one process or shared among several."""

import os

import numpy as np
import torch
import torch.distributed as dist

from ray_summ.training.loop import Trainer
from ray_summ.training.shards import Shards


def gradients(cases):
    """Each case is (build, settings, shards' folder, batch)."""
    results = []
    for build, settings, folder, batch in cases:
        trainer = Trainer(build(), settings, torch.device("cpu"))
        loss = trainer.compute_gradients(Shards(folder), np.array(batch), step=0)
        grads = torch.cat([parameter.grad.flatten() for parameter in trainer.parameters])
        results.append((loss, trainer.validate(Shards(folder)), grads))
    return results


def gradients_on_two_ranks(cases, folder):
    torch.multiprocessing.spawn(_rank, (cases, folder), nprocs=2)
    return [torch.load(folder / f"rank-{rank}.pt") for rank in range(2)]


def _rank(rank, cases, folder):
    torch.set_num_threads(1)
    dist.init_process_group("gloo", f"file://{folder}/meeting", rank=rank, world_size=2)
    torch.save(gradients(cases), folder / f"rank-{rank}.pt")
    dist.barrier()
    os._exit(0)  # gloo's threads sometimes abort the process while the interpreter shuts down
