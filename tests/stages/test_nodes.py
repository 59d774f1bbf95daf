"""Jobs on two nodes, one of which is taken away."""

import json
import os
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest
import ray
from ray._private.state import state
from ray.cluster_utils import Cluster

from ray_summ import UserError, batch, train
from ray_summ.stages.cluster import OBJECT_STORE_BYTES, PRIVATE_RAY, require_shared
from ray_summ.storage import Location
from tests.processes import wait_for
from tests.stages.test_batch import write_rows

NODE = {"num_cpus": 1, "object_store_memory": OBJECT_STORE_BYTES}


@pytest.fixture(scope="module")
def cluster():
    with pytest.MonkeyPatch.context() as patch:
        for name, value in PRIVATE_RAY.items():
            patch.setenv(name, value)
        patch.setattr("ray._private.node.Node.start_api_server", lambda *_, **__: None)
        quick = {"health_check_period_ms": 500, "health_check_failure_threshold": 3, "health_check_initial_delay_ms": 0}
        started = Cluster(True, True, head_node_args=NODE | {"include_dashboard": False, "_system_config": quick})
        yield started
        ray.shutdown()
        started.shutdown()


def nodes_running(kind):
    actors = state.actor_table(None, actor_state_name="ALIVE").values()
    return {actor["Address"]["NodeID"] for actor in actors if kind in actor["ActorClassName"]}


def in_background(call, *arguments, **options):
    return ThreadPoolExecutor(1).submit(call, *arguments, **options)


def test_a_batch_job_finishes_on_the_node_that_is_left(cluster, tmp_path):
    node = cluster.add_node(**NODE)
    source = write_rows(tmp_path / "in.jsonl", [{"text": f"Row {n}. More."} for n in range(80_000)])
    job = in_background(batch, source, tmp_path / "out", model="lead-3", workers=2)
    wait_for(lambda: job.done() or (any(tmp_path.glob("out/part-*")) and len(nodes_running("BatchWorker")) == 2))
    assert not job.done()
    cluster.remove_node(node, allow_graceful=False)
    assert job.result(240).errors == {}
    assert pd.read_parquet(tmp_path / "out")["summary"].tolist() == [f"Row {n}.\nMore." for n in range(80_000)]


def test_training_goes_on_with_the_same_losses_on_a_node_that_replaces_a_lost_one(cluster, tmp_path):
    node = cluster.add_node(**NODE)
    settings = ["train.workers=2", "train.epochs=8", "train.checkpoint_minutes=0", "data.test="]
    run = in_background(train, "quickstart-sweep", settings, output=tmp_path / "lost")
    progress = tmp_path / "lost" / "checkpoints" / "transformer" / "state.json"
    wait_for(lambda: run.done() or (progress.exists() and json.loads(progress.read_text())["step"] >= 11))
    assert len(nodes_running("RayTrainWorker")) == 2, run.exception(0)
    cluster.remove_node(node, allow_graceful=False)
    assert not json.loads(progress.read_text())["finished"]
    node = cluster.add_node(**NODE)
    assert run.result(300).metrics == train("quickstart-sweep", settings, output=tmp_path / "alone").metrics
    cluster.remove_node(node)


@pytest.mark.skipif(not os.path.isdir("/proc"), reason="needs /proc")
def test_a_path_that_a_node_does_not_see_is_refused(cluster, tmp_path):
    node = cluster.add_node(**NODE)
    require_shared(shared := Location.of(tmp_path))
    folder = os.open(tmp_path, os.O_RDONLY)  # each process has its own descriptors, as each machine has its own disk
    with pytest.raises(UserError, match="Not every node sees"):
        require_shared(Location(shared.filesystem, f"/proc/self/fd/{folder}"))
    os.close(folder)
    cluster.remove_node(node)
