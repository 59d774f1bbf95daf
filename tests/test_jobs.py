"""The scripts in jobs/, submitted to a head that `ray start` started."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import httpx
import pytest
import yaml

from tests.processes import free_port, kill_tree, wait_for
from tests.serving.conftest import is_ready

PROJECT = Path(__file__).parent.parent


@pytest.fixture(scope="module")
def head():
    """Yields a function that submits a job, the home folder of the head, and one that runs `serve`."""
    with tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True) as folder:  # sockets need short paths
        home, port = Path(folder), free_port()
        (home / "ray_bootstrap_config.yaml").write_text("{}")  # or Ray asks the cloud metadata addresses
        environment = {key: value for key, value in os.environ.items() if key not in ("RAY_ADDRESS", "RAY_SUMM_HOME")}
        environment |= {"HOME": folder, "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}

        def ray(*arguments, program="ray"):
            options = {"env": environment, "cwd": PROJECT, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
            return subprocess.run([program, *arguments], text=True, timeout=400, **options)

        ray("get-auth-token", "--generate").check_returncode()
        ports = [f"--port={free_port()}", f"--dashboard-port={port}", f"--dashboard-agent-listen-port={free_port()}"]
        command = ["ray", "start", "--head", "--block", "--num-cpus=2", f"--temp-dir={folder}/ray", *ports]
        process = subprocess.Popen(command, env=environment, cwd=PROJECT, stdout=subprocess.DEVNULL)
        address = f"--address=http://127.0.0.1:{port}"
        try:
            for _ in range(60):
                time.sleep(2)
                if ray("job", "list", address).returncode == 0:
                    break
            yield (
                (lambda *arguments: ray("job", "submit", address, *arguments)),
                home,
                lambda *arguments: ray(*arguments, address, program="serve"),
            )
        finally:
            kill_tree(process.pid)  # asked politely, Ray takes half a minute to drain
            process.wait()


def test_a_job_with_a_working_directory_leaves_its_results(head, tiny_bart, tmp_path):
    submit, home, _ = head
    shutil.copytree(PROJECT / "jobs", tmp_path / "jobs")
    shutil.copytree(tiny_bart, tmp_path / "tiny")
    arguments = ["model.base=tiny", "data.limit=8", "data.eval_limit=4", "--output", "runs/first"]
    job = submit("--working-dir", str(tmp_path), "--", "python", "jobs/train.py", *arguments)
    assert job.returncode == 0, job.stdout
    run = home / "ray-summ-runs" / "runs" / "first"
    assert f"The model is in {run / 'model'}" in job.stdout
    assert (run / "metrics.json").exists()


def test_a_failed_run_fails_the_job(head):
    job = head[0]("jobs/train.py", "train.epoch=1")
    assert job.returncode != 0
    assert "did you mean train.epochs?" in job.stdout
    assert "Traceback" not in job.stdout


def test_the_stages_are_jobs_of_their_own(head, tiny_bart):
    submit, home, _ = head
    job = submit("jobs/prepare.py", f"model.base={tiny_bart}", f"output={home}/shards")
    assert len(list(home.glob("shards/*/shard-*.parquet"))) == 2, job.stdout
    job = submit("--", "jobs/batch.py", "ray_summ/samples/chats/val.jsonl", "--model=lead-3", f"--output={home}/out")
    assert (home / "out" / "_SUCCESS").exists(), job.stdout


def test_the_serve_config_deploys_the_service(head, tmp_path):
    config = yaml.safe_load((PROJECT / "serve.yaml").read_text())
    config["http_options"]["port"] = port = free_port()
    config["applications"][0]["args"]["models"] = ["lead-3"]
    (tmp_path / "serve.yaml").write_text(yaml.safe_dump(config))
    deployed = head[2]("deploy", str(tmp_path / "serve.yaml"))
    assert deployed.returncode == 0, deployed.stdout
    with httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False) as client:
        wait_for(lambda: is_ready(client))
        assert client.post("/v1/summarize", json={"text": "It rained."}).json()["summary"] == "It rained."
