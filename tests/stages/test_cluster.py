import ipaddress

import psutil
import pytest

from ray_summ import UserError
from ray_summ.stages.cluster import Workers, plan_workers
from ray_summ.stages.homes import lasting


@pytest.mark.usefixtures("ray_cluster")
def test_a_private_ray_listens_only_on_loopback_and_has_no_api_server():
    processes = [psutil.Process(), *psutil.Process().children(recursive=True)]
    addresses = [
        ipaddress.ip_address(connection.laddr.ip.removeprefix("::ffff:"))
        for process in processes
        for connection in process.net_connections()
        if connection.status == psutil.CONN_LISTEN
    ]
    assert addresses
    assert all(address.is_loopback for address in addresses)
    assert not any(word.endswith("dashboard.py") for process in processes for word in process.cmdline())


@pytest.mark.parametrize(
    ("workers", "gpus", "expected"),
    [
        (None, None, Workers(4, 1, 1)),
        (6, 2, Workers(6, 1, 1 / 3)),
        (None, 0, Workers(1, 8, 0)),
        (3, 0, Workers(3, 4, 0)),
    ],
)
def test_workers_share_what_the_cluster_has(monkeypatch, workers, gpus, expected):
    monkeypatch.setattr("ray.cluster_resources", lambda: {"CPU": 14, "GPU": 4})
    monkeypatch.setattr("ray.nodes", lambda: [{"Alive": True, "Resources": {"CPU": cpus}} for cpus in (8, 6)])
    monkeypatch.setattr("ray_summ.stages.cluster.state.get_max_resources_from_cluster_config", lambda: None)
    assert plan_workers(workers, gpus, default_cpu_workers=1) == expected


def test_output_never_lands_in_rays_copy_of_the_working_directory(tmp_path, monkeypatch, runs_home):
    monkeypatch.chdir(tmp_path)
    assert str(lasting("out/a")) == str(tmp_path / "out" / "a")
    (copy := tmp_path / "runtime_resources" / "working_dir_files" / "_ray_pkg_1").mkdir(parents=True)
    monkeypatch.chdir(copy)
    assert str(lasting("out/a")) == str(runs_home / "out" / "a")
    with pytest.raises(UserError, match="absolute path"):
        lasting("../out")
