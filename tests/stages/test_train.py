import gzip
import json
import shutil
from pathlib import Path

import pyarrow.dataset as ds
import pytest

from ray_summ import Summarizer, UserError, evaluate, prepare, train
from ray_summ.training.recipe_files import load_recipe
from tests.tiny_models import sample_rows

pytestmark = pytest.mark.usefixtures("ray_cluster")


def test_prepare_counts_what_it_drops_and_reuses_its_shards(tmp_path, tiny_pegasus):
    good = [{"dialogue": f"Ann: Is it {n}?\nBo: Yes", "summary": f"It is {n}."} for n in range(1500)]
    bad = [{"dialogue": "", "summary": "No."}, {"dialogue": "Ann: Hi", "summary": ""}] * 2
    long = [{"dialogue": "Ann: and so on\nBo: yes\n" * 100, "summary": "Talk."}]
    source = tmp_path / "rows.json.gz"
    source.write_bytes(gzip.compress(json.dumps(good + bad + long).encode()))
    settings = {"model.base": tiny_pegasus, "data.train": source, "data.val": None}

    def run(**more):
        return prepare("quickstart", settings | more, output=tmp_path / "shards")["train"]

    first = run()
    assert (first.rows, first.dropped, first.reused) == (1501, {"empty": 2, "no_reference": 2}, False)
    assert len(ds.dataset(first.folder).files) == 2
    assert ds.dataset(first.folder).count_rows() == 1501
    assert run(**{"train.epochs": 9, "model.placement": "whole"}).reused
    assert run(**{"data.drop_long": True}).dropped["over_token_limit"] == 1
    source.write_bytes(gzip.compress(json.dumps(good[:7]).encode()))
    assert run().rows == 7


def test_a_run_on_two_workers_leaves_a_model_its_scores_and_a_report(tmp_path, tiny_bart):
    rows = sample_rows(split="test")[:6]
    rows[0]["dialogue"] += " <script>alert(1)</script>"
    (test := tmp_path / "test.json").write_text(json.dumps(rows))
    settings = {"model.base": tiny_bart, "data.test": test, "data.limit": 33, "train.learning_rate": 3e-3}
    output = tmp_path / "run"
    run = train("quickstart", settings | {"train.workers": 2}, output=output)

    metrics = json.loads((output / "metrics.json").read_text())
    assert metrics.items() >= (evaluate(output / "predictions", test).to_dict() | {"preset": "balanced"}).items()
    first, second = metrics["validation"]["transformer"]
    assert (first["step"], second["step"]) == (5, 10)
    assert second["validation_loss"] < first["validation_loss"]
    summaries = Summarizer.load(run.model).summarize_many(row["dialogue"] for row in rows)
    assert ds.dataset(output / "predictions").to_table()["summary"].to_pylist() == [s.text for s in summaries]
    assert load_recipe(str(output / "recipe.yaml")).data.limit == 33
    assert any((output / "tensorboard").iterdir())
    assert "&lt;script&gt;alert" in (output / "report.html").read_text()

    with pytest.raises(UserError, match="finished run"):
        train("quickstart", settings, output=output)
    (output / "metrics.json").unlink()
    shutil.rmtree(run.model)
    with pytest.raises(UserError, match=r"another train\.seed"):
        train("quickstart", settings | {"train.seed": 1}, output=output)
    trained_at = (output / "checkpoints" / "transformer" / "state.json").stat().st_mtime_ns
    assert train("quickstart", settings, output=output).metrics == run.metrics
    assert (output / "checkpoints" / "transformer" / "state.json").stat().st_mtime_ns == trained_at
    assert Path(run.model).is_dir()
