"""The training loop beside Seq2SeqTrainer: bart-base, the same examples, and as many in each step."""

import contextlib
import os
import statistics
import sys
import tempfile
import time
from argparse import Namespace
from pathlib import Path
from unittest import mock

from processes import PEER_ENVIRONMENT, new_process, peak_gigabytes
from table import Row, Section

from ray_summ.corpora import Corpus
from ray_summ.records import Record

MODEL, BATCH = "facebook/bart-base", 8
WARM_UP = 3  # steps before those that are timed
LOSS_TOLERANCE = 1e-4


def section(options: Namespace) -> Section:
    records = list(Corpus.open(options.dialogues, need_references=True).records(BATCH * options.steps))
    with new_process() as process:
        losses = process.submit(both_losses, records[:BATCH]).result()
    if abs(losses[0] - losses[1]) > LOSS_TOLERANCE:
        raise SystemExit(f"The same examples have different losses: {losses}")
    print(f"loss: {losses[0]:.6f}, and {losses[1]:.6f} in transformers", file=sys.stderr)
    systems = {
        "ray-summ": (ours,),
        "`Seq2SeqTrainer` as it comes": (peer, False),
        "`Seq2SeqTrainer`, tuned": (peer, True),
    }
    rates, peaks = {name: [] for name in systems}, {}
    for _ in range(options.rounds):
        for name, (run, *arguments) in systems.items():
            environment = mock.patch.dict(os.environ, PEER_ENVIRONMENT if "tuned" in name else {})
            with environment, tempfile.TemporaryDirectory() as scratch, new_process() as process:
                seconds, peaks[name] = process.submit(run, records, scratch, *arguments).result()
            rates[name].append(len(records) / seconds)
            print(f"{name}: {rates[name][-1]:.2f} a second", file=sys.stderr)
    medians = {name: statistics.median(own) for name, own in rates.items()}
    best = max(rate for name, rate in medians.items() if name != "ray-summ")
    rows = [Row(name, rate, rate / best, peaks[name]) for name, rate in medians.items()]
    return f"Training bart-base: {len(records)} dialogues", rows


def ours(records: list[Record], scratch: str) -> tuple[float, float]:
    import pyarrow as pa
    import pyarrow.parquet as pq
    import torch

    from ray_summ.models.hardware import keep_freed_memory
    from ray_summ.stages.prepare_worker import examples_or_reason
    from ray_summ.storage import Location
    from ray_summ.training.loop import Trainer
    from ray_summ.training.recipe_files import load_recipe
    from ray_summ.training.shards import ShardManifest, Shards
    from ray_summ.training.transformer_task import TransformerTask, build_model

    recipe = load_recipe("samsum-bart", {"train.epochs": 1, "train.batch_size": BATCH})
    maker = TransformerTask(recipe).maker
    examples = [example for record in records for example in examples_or_reason(maker, record)]
    pq.write_table(pa.Table.from_pylist(examples, maker.schema), Path(scratch, "shard"))
    ShardManifest(["shard"], len(records), {}, {}).write(Location.of(scratch))
    trainer, shards = Trainer(build_model(recipe), recipe.train, torch.device("cpu")), Shards(Location.of(scratch))
    keep_freed_memory()
    batches = list(trainer._batches(shards, 0, 0))
    for some in (batches[-WARM_UP:], batches):
        started = time.perf_counter()
        for step, numbers in enumerate(some):
            trainer.compute_gradients(shards, numbers, step)
            trainer.optimizer.step()
    return time.perf_counter() - started, peak_gigabytes()


def peer(records: list[Record], scratch: str, tuned: bool) -> tuple[float, float]:
    import transformers

    tokenizer, times = transformers.AutoTokenizer.from_pretrained(MODEL), []
    network, examples = transformers.AutoModelForSeq2SeqLM.from_pretrained(MODEL), tokenized(tokenizer, records)

    class Clock(transformers.TrainerCallback):
        def on_step_end(self, *_: object, **__: object) -> None:
            times.append(time.perf_counter())

        on_train_begin = on_step_end

    tuning = {"bf16": True, "train_sampling_strategy": "group_by_length", "optim": "adamw_torch_fused"} if tuned else {}
    settings = transformers.Seq2SeqTrainingArguments(
        scratch, per_device_train_batch_size=BATCH, num_train_epochs=1, use_cpu=True, save_strategy="no",
        report_to="none", disable_tqdm=True, **tuning,
    )  # fmt: skip
    collator = transformers.DataCollatorForSeq2Seq(tokenizer, network)
    for some in (examples[: WARM_UP * BATCH], examples):
        times.clear()
        with contextlib.redirect_stdout(sys.stderr):
            transformers.Seq2SeqTrainer(network, settings, collator, some, callbacks=[Clock()]).train()
    return times[-1] - times[0], peak_gigabytes()


def both_losses(records: list[Record]) -> tuple[float, float]:
    """Ours and transformers', for the same tokens, in float32 and with no dropout."""
    import transformers

    from ray_summ.models.folders import FoundModel
    from ray_summ.models.transformer import Transformer

    model = Transformer(FoundModel(MODEL, None))
    examples = tokenized(model.tokenizer, records)
    total, count = model(
        model.make_batch([{"source": e["input_ids"], "speakers": [0], "target": e["labels"]} for e in examples])
    )
    stock = model.network(**transformers.DataCollatorForSeq2Seq(model.tokenizer, model.network)(examples))
    return (total / count).item(), stock.loss.item()


def tokenized(tokenizer, records: list[Record]) -> list[dict]:
    return [
        {**tokenizer(r.text, truncation=True, max_length=512), "labels": tokenizer(r.references[0]).input_ids[:96]}
        for r in records
    ]
