"""Against an S3-compatible server on loopback."""

import subprocess
import sys

import httpx
import pyarrow.dataset as ds
import pytest

from ray_summ import Summarizer, UserError, batch, train
from ray_summ.stages import locks
from ray_summ.stages.cluster import connected
from ray_summ.storage import Location
from ray_summ.training.splits import SAMPLES
from tests.processes import free_port, running, wait_for
from tests.tiny_models import sample_rows


@pytest.fixture(scope="module")
def bucket():
    address = f"http://127.0.0.1:{(port := free_port())}"
    server = running(sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", port, stderr=subprocess.DEVNULL)

    def is_up():
        try:
            return httpx.put(f"{address}/bucket", trust_env=False).is_success
        except httpx.TransportError:
            return False

    with server, pytest.MonkeyPatch.context() as patch:
        wait_for(is_up)
        for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
            patch.setenv(name, "testing")
        patch.setenv("AWS_ENDPOINT_URL", address)
        patch.setenv("AWS_DEFAULT_REGION", "us-east-1")
        yield "s3://bucket"


def test_train_and_batch_read_and_write_a_bucket(bucket):
    for split in ("train", "val", "test"):
        Location.of(f"{bucket}/chats/{split}.jsonl").write_bytes((SAMPLES / "chats" / f"{split}.jsonl").read_bytes())
    settings = {f"data.{split}": f"{bucket}/chats" for split in ("train", "val", "test")} | {"train.epochs": 2}
    with connected("local"):
        run = train("quickstart-sweep", settings | {"data.eval_limit": 4}, output=f"{bucket}/run")
        options = {"model": run.model, "max_words": 5, "workers": 1}
        batch(f"{bucket}/chats/val.jsonl", f"{bucket}/out", **options)
    assert batch(f"{bucket}/chats/val.jsonl", f"{bucket}/out", **options).skipped == 16
    assert (run.model, run.metrics["count"]) == (f"{bucket}/run/model", 4)
    expected = Summarizer.load(run.model).summarize_many((r["dialogue"] for r in sample_rows(split="val")), max_words=5)
    output = Location.of(f"{bucket}/out")
    assert ds.dataset(output.path, filesystem=output.filesystem).to_table()["summary"].to_pylist() == [
        summary.text for summary in expected
    ]


def test_a_live_lease_is_respected_and_a_dead_one_is_taken_over(bucket, monkeypatch):
    monkeypatch.setattr(locks, "BEAT_SECONDS", 0.3)
    folder = Location.of(f"{bucket}/leased")
    with locks.locked(folder), pytest.raises(UserError, match="Another job"), locks.locked(folder):
        pass
    (folder / locks.LOCK).write_bytes(b"left by a job that was killed")
    with locks.locked(folder):
        assert (folder / locks.LOCK).read_bytes().isalnum()
