import os
import secrets

# Set before anything imports Ray or the hub's client: the tests make no call to the outside.
os.environ.update(
    HF_HUB_OFFLINE="1",
    AWS_EC2_METADATA_DISABLED="true",
    GLOO_SOCKET_IFNAME="lo" if os.path.exists("/sys/class/net/lo") else "lo0",
    RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0",
    RAY_GRAFANA_HOST="DISABLED",
    RAY_PROMETHEUS_HOST="off",
    RAY_USAGE_STATS_ENABLED="0",
    RAY_USAGE_STATS_REPORT_URL="off",
    RAY_ADDRESS="local",
    RAY_AUTH_MODE="token",
    RAY_AUTH_TOKEN=secrets.token_hex(32),
)

import pytest


@pytest.fixture(scope="session", autouse=True)
def runs_home(tmp_path_factory):
    os.environ["RAY_SUMM_HOME"] = str(home := tmp_path_factory.mktemp("runs"))
    return home


@pytest.fixture(scope="session")
def tiny_bart(tmp_path_factory):
    from tests.tiny_models import save_tiny_model

    return save_tiny_model(tmp_path_factory.mktemp("bart"), "bart", end_bias=2.0, forced_bos_token_id=0)


@pytest.fixture(scope="session")
def tiny_pegasus(tmp_path_factory):
    from tests.tiny_models import save_tiny_model

    return save_tiny_model(tmp_path_factory.mktemp("pegasus"), "pegasus", seed=2, end_bias=2.0)


@pytest.fixture(scope="session")
def tiny_reranker(tmp_path_factory):
    from tests.tiny_models import save_tiny_selector

    return save_tiny_selector(tmp_path_factory.mktemp("reranker"), reads_pairs=True)


@pytest.fixture(params=["bart", "pegasus"])
def tiny_model(request):
    return request.getfixturevalue(f"tiny_{request.param}")


@pytest.fixture(scope="session")
def dialogues():
    from tests.tiny_models import sample_rows

    return [row["dialogue"] for row in sample_rows(split="test")]


@pytest.fixture(scope="module")
def ray_cluster():
    from ray_summ.stages.cluster import connected

    with connected("local"):
        yield
