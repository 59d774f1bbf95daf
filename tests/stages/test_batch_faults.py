"""Kills, deadly rows, and storage that fails."""

import errno
import os
import random
import sys
import time

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import ray

from ray_summ import UserError, batch
from ray_summ.corpora import Corpus
from ray_summ.errors import StorageError
from ray_summ.stages.batching.worker import BatchWorker
from ray_summ.stages.locks import locked
from ray_summ.storage import Location
from tests.processes import ray_summ, wait_for
from tests.stages.test_batch import write_rows

pytestmark = pytest.mark.usefixtures("ray_cluster")
ray.cloudpickle.register_pickle_by_value(sys.modules[__name__])


def test_a_job_killed_at_five_random_moments_gives_the_rows_of_one_left_alone(tmp_path):
    (inbox := tmp_path / "inbox").mkdir()
    for name in "ab":
        write_rows(
            inbox / f"{name}.jsonl", [{"id": n % 50, "text": f"{name} {n}. More." * (n % 9 > 0)} for n in range(30_000)]
        )
    output, draw = tmp_path / "killed", random.Random(0)
    address = ray.get_runtime_context().gcs_address  # only the driver is killed, so its workers may write late
    for moment in range(5):
        parts = len(list(output.glob("part-*")))
        with ray_summ("batch", inbox, "--output", output, "--model", "lead-3", "--address", address) as job:
            wait_for(lambda: len(list(output.glob("part-*"))) > parts if moment else any(output.glob("_spool/*")))  # noqa: B023
            time.sleep(draw.uniform(0, 0.15))
            assert job.poll() is None
    assert 0 < batch(inbox, output, model="lead-3").skipped < 60_000
    batch(inbox, tmp_path / "alone", model="lead-3")
    pd.testing.assert_frame_equal(pd.read_parquet(output), pd.read_parquet(tmp_path / "alone"))
    assert len(pd.read_parquet(output)) == 60_000


class Mortal(BatchWorker):
    def _job(self, record):
        if "deadly" in record.text:
            os._exit(1)
        return super()._job(record)


def test_a_row_that_kills_its_worker_fails_alone_and_can_be_retried(tmp_path, monkeypatch):
    texts = [f"={n} is {'deadly' if n == 11 else 'fine'}." for n in range(30)]
    source = write_rows(tmp_path / "in.jsonl", [{"id": -n, "text": text} for n, text in enumerate(texts)])
    options = {"model": "lead-3", "format": "csv", "evidence": True, "workers": 1}
    with monkeypatch.context() as patch:
        patch.setattr("ray_summ.stages.batching.rounds.BatchWorker", Mortal)
        assert batch(source, tmp_path / "out", **options).errors == {"crashed": 1}
    assert batch(source, tmp_path / "out", **options).errors == {"crashed": 1}
    assert batch(source, tmp_path / "out", retry_errors=True, **options).errors == {}
    batch(source, tmp_path / "clean", **options)
    retried, clean = ([p.read_bytes() for p in sorted((tmp_path / name).glob("part-*"))] for name in ("out", "clean"))
    assert retried == clean


def test_a_second_job_on_a_folder_in_use_is_refused(tmp_path):
    source = write_rows(tmp_path / "in.jsonl", [{"text": "One."}])
    with locked(Location.of(tmp_path / "out")), pytest.raises(UserError, match="Another job is using"):
        batch(source, tmp_path / "out", model="lead-3")


def test_a_truncated_file_is_named_and_what_was_written_stays(tmp_path):
    (inbox := tmp_path / "inbox").mkdir()
    pq.write_table(pa.table({"text": ["One.", "Two."]}), inbox / "a.parquet")
    batch(inbox, tmp_path / "out", model="lead-3")
    pq.write_table(pa.table({"text": ["Three."]}), inbox / "b.parquet")
    (inbox / "b.parquet").write_bytes((whole := (inbox / "b.parquet").read_bytes())[:-9])
    with pytest.raises(UserError, match=r"Cannot read .*b\.parquet"):
        batch(inbox, tmp_path / "out", model="lead-3")
    assert len(pd.read_parquet(tmp_path / "out")) == 2
    (inbox / "b.parquet").write_bytes(whole)
    assert batch(inbox, tmp_path / "out", model="lead-3").rows == 3


def failing(original, code, times):
    faults = iter(range(times))

    def call(*arguments):
        if next(faults, None) is not None:
            raise OSError(code, os.strerror(code))
        return original(*arguments)

    return call


def test_a_full_disk_is_named_and_a_passing_fault_is_outlasted(tmp_path, monkeypatch):
    source = write_rows(tmp_path / "in.jsonl", [{"text": "One."}])
    monkeypatch.setattr(os, "fsync", failing(os.fsync, errno.ENOSPC, 1))
    with pytest.raises(StorageError, match=r"No space left on device\. Free some space"):
        batch(source, tmp_path / "out", model="lead-3")
    monkeypatch.setattr(os, "fsync", failing(os.fsync, errno.EIO, 2))
    assert batch(source, tmp_path / "out", model="lead-3").errors == {}


def test_a_file_that_storage_will_not_give_is_not_a_row_error(tmp_path, monkeypatch):
    (tmp_path / "a.txt").write_text("One.")
    corpus = Corpus.open(tmp_path)
    monkeypatch.setattr(
        "ray_summ.storage._PatientFile._read", lambda self, _: self.location.attempt("read", os.stat, "")
    )
    with pytest.raises(StorageError):
        list(corpus.records())
