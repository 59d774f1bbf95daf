"""One trial of a sweep: train on Ray Train, summarize the held-out rows, and record what came out."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice
from statistics import fmean
from typing import Any

from safetensors.numpy import load

from ray_summ.corpora import Corpus
from ray_summ.evaluation import score_summaries, write_predictions
from ray_summ.metrics.name_swap import NameSwap
from ray_summ.models.folders import SPEAKERS_FILE
from ray_summ.records import Record
from ray_summ.reports.sweep_results import Outcome
from ray_summ.stages.batching.job import BatchJob
from ray_summ.stages.batching.run import Resources, run_batch
from ray_summ.stages.cluster import Workers
from ray_summ.stages.fit import Listener, fit_stages
from ray_summ.stages.sweep_folder import PREDICTIONS, write_outcome
from ray_summ.storage import Location
from ray_summ.training.recipe import Recipe
from ray_summ.training.recipe_files import recipe_text
from ray_summ.training.splits import Split
from ray_summ.training.task import Task


@dataclass(frozen=True)
class HeldOutRows:
    """All that a trial summarizes, as one job, so that its model loads once."""

    test: Split
    val: Split | None  # where ROUGE chooses the winner

    @property
    def fingerprint(self) -> str:
        return " ".join(split.fingerprint for split in (self.test, self.val) if split)

    def records(self, limit: int | None = None) -> Iterator[Record]:
        swapped = (swap.applied(record) for record in self.test.records() if (swap := NameSwap.of(record)))
        return islice(chain(self.test.records(), swapped, self.val.records() if self.val else ()), limit)


@dataclass(frozen=True)
class Trial:
    folder: Location
    recipe: Recipe
    settings: dict[str, Any]  # by dotted key
    task: Task
    shards: dict[str, Location]
    rows: HeldOutRows

    def run(self, workers: Workers, on_validation: Listener) -> None:
        folder, model = self.folder, self.folder / "model"
        folder.make_folder()
        (folder / "recipe.yaml").write_bytes(recipe_text(self.recipe).encode())
        *_, losses = fit_stages(self.task, self.shards, workers, folder, on_validation).values()
        job = BatchJob(self.rows, str(model), self.recipe.decode.preset, follows_queries=self.task.follows_queries)
        run_batch(job, folder / "_summaries", Resources(pool=workers))
        written = ((*r.references, "")[0] for r in Corpus.open(str(folder / "_summaries"), need_text=False).records())
        test = list(self.rows.test.records())
        summaries = list(islice(written, len(test)))
        write_predictions(folder / PREDICTIONS, test, summaries)
        swaps = zip(map(NameSwap.of, test), summaries, strict=True)
        followed = [swap.is_followed(summary, next(written)) for swap, summary in swaps if swap]
        outcome = Outcome("finished", self.settings, losses, min(point["validation_loss"] for point in losses))
        outcome.swaps = {"made": len(followed), "followed": followed.count(True), "ignored": followed.count(False)}
        if self.rows.val:
            scores = score_summaries(list(self.rows.val.records()), written)
            outcome.validation_rouge = fmean([scores.rouge1, scores.rouge2, scores.rougeLsum])
        if (model / SPEAKERS_FILE).exists():
            outcome.dimensions = load((model / SPEAKERS_FILE).read_bytes())["dimensions"].tolist()
        write_outcome(folder, outcome)
