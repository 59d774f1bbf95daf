"""Times the training loop beside Seq2SeqTrainer, on the same examples, with as many in each step.

python benchmarks/training.py CORPUS
"""

import argparse
import multiprocessing
import os
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from decoding import PEER_ENVIRONMENT

WARM_UP = 3  # steps at the start, which are not timed
BATCH = 8


def ours(corpus: str, rows: int, scratch: str) -> list[float]:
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
    examples = [example for record in records_of(corpus, rows) for example in examples_or_reason(maker, record)]
    pq.write_table(pa.Table.from_pylist(examples, maker.schema), Path(scratch, "shard"))
    ShardManifest(["shard"], rows, {}, {}).write(Location.of(scratch))
    trainer, shards, times = (
        Trainer(build_model(recipe), recipe.train, torch.device("cpu")),
        Shards(Location.of(scratch)),
        [],
    )
    keep_freed_memory()
    batches = list(trainer._batches(shards, 0, 0))
    for step, numbers in enumerate(batches[-WARM_UP:] + batches):
        trainer.compute_gradients(shards, numbers, step)
        trainer.optimizer.step()
        times.append(time.perf_counter())
    return times[WARM_UP - 1 :]


def peer(corpus: str, rows: int, scratch: str, tuned: bool) -> list[float]:
    import transformers

    tokenizer, times = transformers.AutoTokenizer.from_pretrained("facebook/bart-base"), []
    network = transformers.AutoModelForSeq2SeqLM.from_pretrained("facebook/bart-base")
    examples = [
        {**tokenizer(r.text, truncation=True, max_length=512), "labels": tokenizer(r.references[0]).input_ids[:96]}
        for r in records_of(corpus, rows)
    ]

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
        transformers.Seq2SeqTrainer(network, settings, collator, some, callbacks=[Clock()]).train()
    return times


def records_of(corpus: str, rows: int) -> list:
    from ray_summ.corpora import Corpus

    return list(Corpus.open(corpus).records(rows))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", help="dialogues with reference summaries")
    parser.add_argument("--steps", type=int, default=32)
    options = parser.parse_args()
    systems = {"ray-summ": (ours,), "Seq2SeqTrainer as it comes": (peer, False), "Seq2SeqTrainer, tuned": (peer, True)}
    rates = {}
    for name, (run, *arguments) in systems.items():
        os.environ.update(PEER_ENVIRONMENT if "tuned" in name else {})
        with (
            tempfile.TemporaryDirectory() as scratch,
            ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool,
        ):
            times = pool.submit(run, options.corpus, BATCH * options.steps, scratch, *arguments).result()
        rates[name] = BATCH * (len(times) - 1) / (times[-1] - times[0])
        print(
            f"{name}: {rates[name]:.2f} examples a second; ray-summ is {rates['ray-summ'] / rates[name]:.2f} times that"
        )


if __name__ == "__main__":
    main()
