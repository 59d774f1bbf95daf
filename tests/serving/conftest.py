import contextlib
import os
import subprocess
from types import SimpleNamespace

import httpx
import pytest

from tests.processes import free_port, ray_summ, wait_for
from tests.tiny_models import save_tiny_model

QUEUE = 12


def is_ready(client):
    with contextlib.suppress(httpx.TransportError):
        return client.get("/healthz").is_success


@contextlib.contextmanager
def started(folder, *arguments, **environment):
    port, metrics_port = free_port(), free_port()
    options = ["--port", port, "--metrics-port", metrics_port, "--storage", folder / "batches", *arguments]
    client = httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=200, trust_env=False)
    client.headers["Connection"] = "close"
    with (folder / "log").open("w") as log, client:
        streams = {"stdout": log, "stderr": subprocess.STDOUT}
        with ray_summ("serve", *options, env=os.environ | environment, start_new_session=True, **streams) as process:
            wait_for(lambda: process.poll() is not None or is_ready(client))
            assert process.poll() is None, (folder / "log").read_text()
            yield SimpleNamespace(client=client, process=process, folder=folder, metrics_port=metrics_port)


@pytest.fixture(scope="package")
def talkative(tmp_path_factory):
    """It never ends by itself, so a request takes as long as its budget."""
    return save_tiny_model(tmp_path_factory.mktemp("talkative"), "bart", end_bias=-50, forced_bos_token_id=0)


@pytest.fixture(scope="package")
def service(tmp_path_factory, talkative, tiny_reranker):
    models = ["--model", f"tiny={talkative}", "--model", "extract", "--model", "lead-3", "--selector", tiny_reranker]
    with started(tmp_path_factory.mktemp("service"), *models, "--max-queue", QUEUE, "--max-replicas", 1) as running:
        yield running
