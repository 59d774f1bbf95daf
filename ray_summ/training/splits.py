"""The corpora that a recipe names."""

import logging
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path

from ray_summ.corpora import Columns, Corpus
from ray_summ.errors import RowError, UserError
from ray_summ.models.examples import ExampleMaker
from ray_summ.records import Record
from ray_summ.text.documents import make_document
from ray_summ.training.recipe import DataSettings

SAMPLES = Path(__file__).parent.parent / "samples"
SAMPLE_PREFIX = "sample:"

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Split:
    corpus: Corpus
    limit: int | None
    keeps: Callable[[Record], bool] | None = None

    @property
    def fingerprint(self) -> str:
        return f"{self.corpus.fingerprint} {self.limit} {self.keeps is not None}"

    def records(self, limit: int | None = None) -> Iterator[Record]:
        return islice(filter(self.keeps, self.corpus.records(self.limit)), limit)

    def as_trained(self, data: DataSettings, maker: ExampleMaker) -> "Split":
        """A model that was trained without long sources is scored without them."""
        return replace(self, keeps=partial(_fits, maker)) if data.drop_long else self


def _fits(maker: ExampleMaker, record: Record) -> bool:
    try:
        maker(make_document(record), "any", "any")
    except RowError as error:
        return error.reason != "over_token_limit"
    return True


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
        if name != "train":
            _check_held_out(name, location, corpus, data, splits["train"].corpus)
    return splits


def _check_held_out(name: str, location: str, corpus: Corpus, data: DataSettings, train: Corpus) -> None:
    if corpus.shares_rows_with(train):
        message = f"data.{name} has the rows of data.train ({corpus})"
        # One file named twice is a choice. A folder that did not divide into splits is an accident.
        if not Path(location).is_file():
            raise UserError(f"{message}: give each split its own file.")
        log.warning(f"{message}, so its scores say nothing about new texts.")
    elif str(getattr(data, name)).startswith(SAMPLE_PREFIX) and not data.train.startswith(SAMPLE_PREFIX):
        log.warning(f"data.{name} is still the sample corpus: give your own, or data.{name}= for none.")
