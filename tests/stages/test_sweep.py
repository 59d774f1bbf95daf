import csv
import json
from types import SimpleNamespace

import pytest

from ray_summ import Summarizer, UserError, evaluate, sweep
from ray_summ.reports.sweep_results import Outcome
from ray_summ.stages.cluster import Workers, connected, plan_trials
from ray_summ.stages.tuning import _asha
from tests.processes import ray_summ, wait_for
from tests.tiny_models import sample_rows

SMALL = [
    "train.epochs=2",
    "data.limit=32",
    "data.eval_limit=6",
    "decode.min_tokens=0",
    "decode.max_tokens=8",
    "sweep.trials_at_once=2",
]


def test_a_sweep_outlives_a_kill_and_a_failed_trial_and_repeats_nothing(tmp_path):
    rows = sample_rows(split="test")[:6]
    rows[0]["dialogue"] += " <script>alert(1)</script>"
    (test := tmp_path / "test.json").write_text(json.dumps(rows))
    output, settings = tmp_path / "sweep", [*SMALL, f"data.test={test}", "train.epochs=20", "train.validate_every=8"]
    first = [*settings, "sweep.grid.model.placement=none,fourth-quarter"]
    with ray_summ("sweep", *first, "--output", output):
        progress = wait_for(lambda: next(output.glob("trials/fourth*/checkpoints/*/state.json"), None))
    assert not json.loads(progress.read_text())["finished"]
    with connected("local"):
        sweep(overrides=first, output=output)
        stamps = {path: path.stat().st_mtime_ns for path in output.glob("trials/*/trial.json")}
        # On a PEGASUS these are fourth-quarter's dimensions, so a trial that was left alone joins the killed one.
        added = [*settings, "sweep.grid.model.placement=none,fourth-quarter,24-31+56-63"]
        sweep(overrides=added, output=output)
        diverging = ["model.placement=none", "sweep.grid.train.learning_rate=3e-3,1e30"]
        done = sweep(overrides=[*settings, *diverging], output=output)
    assert [path.stat().st_mtime_ns == stamp for path, stamp in stamps.items()] == [True, True]

    none, killed, alone, failed = done.results["variants"]
    assert (killed["scores"], killed["trials"][0]["losses"]) == (alone["scores"], alone["trials"][0]["losses"])
    assert (alone["baseline"], done.results["comparisons"]) == (none["name"], 8)
    assert "not finite" in failed["trials"][0]["error"]
    winner = min((v["trials"][0] for v in (none, killed, alone)), key=lambda trial: trial["validation_loss"])
    assert done.results["winner"] == winner["name"]
    written = [
        json.loads(line)["summary"] for line in (output / "trials" / winner["name"] / "predictions.jsonl").open()
    ]
    assert [s.text for s in Summarizer.load(done.model).summarize_many(row["dialogue"] for row in rows)] == written
    assert evaluate(output / "trials" / winner["name"], test).rouge1 == winner["rouge1"]
    assert not list(output.glob("trials/**/*.safetensors"))

    page = (output / "report.html").read_text()
    assert "No variant differs significantly" in page
    assert "&lt;script&gt;alert" in page
    assert (page.count("data:image/png"), page.count("<script"), page.count("http")) == (3, 0, 0)
    with (output / "results.csv").open(encoding="utf-8-sig") as file:
        assert float(next(csv.DictReader(file))["rouge1_mean"]) == none["scores"]["rouge1"]["mean"]
    with pytest.raises(UserError, match=r"another train\.epochs"):
        sweep(overrides=[*first, "train.epochs=3"], output=output)


def test_early_stopping_ends_a_poor_trial(tmp_path):
    settings = ["sweep.grid.train.learning_rate=3e-3,1e-9", "sweep.early_stopping=true", "sweep.trials_at_once=1"]
    settings += ["sweep.choose_by=rouge"]
    done = sweep(overrides=[*SMALL, *settings, "train.epochs=30", "train.validate_every=6"], output=tmp_path / "sweep")
    assert [variant["trials"][0]["status"] for variant in done.results["variants"]] == ["finished", "stopped"]
    assert not list(tmp_path.glob("sweep/trials/*/checkpoints"))
    assert done.results["chosen_by"] == "validation ROUGE"
    assert done.results["variants"][0]["trials"][0]["validation_rouge"] >= 0


def test_a_resumed_scheduler_remembers_the_bar():
    scheduler = _asha({"earlier": Outcome("finished", {}, [{"percent": 25, "validation_loss": 1.0}])})
    scheduler.on_trial_add(None, trial := SimpleNamespace(trial_id="later"))
    assert scheduler.on_trial_result(None, trial, {"percent": 25, "loss": 2.0}) == "STOP"


@pytest.mark.parametrize(
    ("at_once", "gpus", "expected"),
    [(None, None, (4, Workers(1, 1, 1))), (None, 2, (2, Workers(2, 1, 1))), (None, 0.5, (8, Workers(1, 1, 0.5))),
     (2, 0, (2, Workers(1, 8, 0)))],
)  # fmt: skip
def test_trials_share_the_cluster(monkeypatch, at_once, gpus, expected):
    monkeypatch.setattr("ray.cluster_resources", lambda: {"CPU": 16, "GPU": 4})
    monkeypatch.setattr("ray.nodes", lambda: [{"Alive": True, "Resources": {"CPU": 16, "memory": 2**36}}])
    monkeypatch.setattr("ray_summ.stages.cluster.state.get_max_resources_from_cluster_config", lambda: None)
    assert plan_trials(9, at_once, gpus, None, 2**30) == expected
