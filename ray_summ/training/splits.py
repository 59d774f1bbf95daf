"""The corpora that a recipe names."""

from dataclasses import dataclass
from pathlib import Path

from ray_summ.corpora import Columns, Corpus
from ray_summ.training.recipe import DataSettings

SAMPLES = Path(__file__).parent.parent / "samples"
SAMPLE_PREFIX = "sample:"


@dataclass(frozen=True)
class Split:
    corpus: Corpus
    limit: int | None


def open_splits(data: DataSettings) -> dict[str, Split]:
    columns = Columns(
        text=data.text_column,
        id=data.id_column,
        references=(data.reference_column,) if data.reference_column else (),
        query=data.query_column,
    )
    splits = {}
    for name, location in (("train", data.train), ("val", data.val), ("test", data.test)):
        if location is None:
            continue
        if location.startswith(SAMPLE_PREFIX):
            location = str(SAMPLES / location.removeprefix(SAMPLE_PREFIX) / f"{name}.jsonl")
        corpus = Corpus.open(location, columns, need_references=True, split=name, split_file=data.split_file)
        splits[name] = Split(corpus, data.limit if name == "train" else data.eval_limit)
    return splits
