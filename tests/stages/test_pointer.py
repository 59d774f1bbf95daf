import json

import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest

from ray_summ import Summarizer, UserError, batch, evaluate, prepare, train
from ray_summ.training.splits import SAMPLES
from tests.tiny_models import sample_rows

pytestmark = pytest.mark.usefixtures("ray_cluster")
TEST = SAMPLES / "notices" / "test.jsonl"


def test_prepare_writes_labels_and_counts_words_across_shards(tmp_path):
    rows = [{"text": "Rain fell. Roads shut.", "query": "What?", "summary": "Roads shut."}] * 1100
    rows += [{"text": "Rain fell.", "query": "What?", "summary": "Sunshine."}, {"text": "Hail.", "summary": "Hail."}]
    (source := tmp_path / "rows.json").write_text(json.dumps(rows))
    split = prepare("quickstart-pointer", {"data.train": source}, output=tmp_path / "shards")["train"]
    assert split.dropped == {"no_query": 1}
    assert ds.dataset(split.folder).to_table()["labels"].to_pylist() == [[0, 0, 0, 1, 1, 0]] * 1100 + [[0, 0, 0]]
    with open(f"{split.folder}/_shards.json") as manifest:
        assert json.load(manifest)["flagged"] == {"without_labels": 1}
    counts = dict(zip(*pq.read_table(f"{split.folder}/_words.parquet").to_pydict().values(), strict=True))
    assert (counts["roads"], counts["what"], counts["sunshine"], next(iter(counts))) == (2200, 1101, 1, ".")


def test_three_stages_give_a_model_and_the_papers_tables(tmp_path):
    run = train("quickstart-pointer", ["train.epochs=6", "report.lengths=5,10"], output=tmp_path / "run")
    metrics = run.metrics
    assert list(metrics["validation"]) == ["selector", "generator", "combined"]
    assert list(metrics["lengths"]) == ["5", "10", "reference"]
    assert metrics["lengths"]["5"]["words"] <= 5 < metrics["lengths"]["10"]["words"] <= 10
    assert metrics["lengths"]["10"]["rouge1"] == evaluate(tmp_path / "run" / "lengths" / "10.jsonl", TEST).rouge1
    assert metrics["selector"]["auc"] > metrics["selector"]["auc_of_position"]
    assert "oracle" in (tmp_path / "run" / "report.html").read_text()

    batch(TEST, tmp_path / "out", model=run.model, query_column="query", words=10, evidence=True)
    summarizer = Summarizer.load(run.model)
    rows = sample_rows("notices", "test")
    expected = [summarizer.summarize(row["document"], query=row["query"], words=10) for row in rows]
    written = ds.dataset(tmp_path / "out").to_table().to_pylist()
    assert [row["summary"] for row in written] == [summary.text for summary in expected]
    assert len(written[0]["evidence"]) == len(expected[0].evidence) > 50
    with pytest.raises(UserError, match="trained to answer a query"):
        batch(TEST, tmp_path / "no-query", model=run.model)

    starts = [f"stages.{name}.start={tmp_path}/run/stages/{name}" for name in ("selector", "generator")]
    alone = ["train.epochs=6", "stages.run=combined", "data.test=", *starts]
    again = train("quickstart-pointer", alone, output=tmp_path / "again")
    assert again.metrics["validation"] == {"combined": metrics["validation"]["combined"]}
