"""Joins a Ray cluster or starts a private one, and divides its processors among workers."""

import logging
import math
import os
import uuid
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from unittest import mock

import ray
import ray.data
from ray._private import ray_constants, services
from ray._private.node import Node
from ray._private.state import state
from ray.exceptions import AuthenticationError, RayError
from ray.experimental import internal_kv
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from ray_summ.errors import JobError, UserError, first_line
from ray_summ.models.folders import is_path
from ray_summ.stages.homes import not_shared
from ray_summ.stages.progress import log
from ray_summ.storage import Location

PRIVATE_RAY = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # despite its name, this keeps every port on loopback
}
# Ray runs our code outside the main thread, where glibc maps large tensors afresh whatever `keep_freed_memory` asks.
MODEL_WORKER_ENVIRONMENT = {"env_vars": {"MALLOC_ARENA_MAX": "1"}}
MOST_CPUS_TO_ASK_FOR = 64  # unasked; machines cost money
OBJECT_STORE_BYTES = 256 * 2**20  # only names and counts pass through it


@dataclass(frozen=True)
class Workers:
    count: int
    cpus: int  # for each
    gpus: float  # for each

    def __str__(self) -> str:
        share = f"{self.gpus:g} GPU" if self.gpus else f"{self.cpus} CPU{'s' * (self.cpus > 1)}"
        return f"{self.count} workers with {share} each" if self.count > 1 else f"1 worker with {share}"


@contextmanager
def connected(address: str | None = None, metrics_port: int | None = None) -> Iterator[None]:
    """A connection that the caller already has is used, and left open."""
    with ExitStack() as stack:
        if not ray.is_initialized():
            # Ray's core prints a harmless error to the terminal for every actor pool that Ray Data starts.
            level = os.environ.get("RAY_BACKEND_LOG_LEVEL", "fatal")
            stack.enter_context(mock.patch.dict(os.environ, RAY_BACKEND_LOG_LEVEL=level))
            stack.enter_context(mock.patch("ray._private.worker.print_to_stdstream", _notice))
            address = address or os.environ.get("RAY_ADDRESS") or services.find_bootstrap_address(None)
            with _silenced():
                if address in (None, "local"):
                    _start_private_ray(stack, metrics_port)
                else:
                    _join(address)
            stack.callback(ray.shutdown)
        stack.enter_context(warnings.catch_warnings())
        warnings.filterwarnings("ignore", message="`ray_remote_args` is deprecated")
        context = ray.data.DataContext.get_current()
        for setting in ("enable_progress_bars", "print_on_execution_start"):
            stack.callback(setattr, context, setting, getattr(context, setting))
            setattr(context, setting, False)
        for name in ("ray", "ray.data", "ray.train", "ray.tune", "ray.serve"):
            logger = logging.getLogger(name)
            stack.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.CRITICAL)
        try:
            yield
        except RayError as error:
            is_memory = "low on memory" in str(error) or "OOM" in str(error)
            cause = "A node ran out of memory" if is_memory else f"Ray failed: {first_line(error).rstrip('.')}"
            raise JobError(f"{cause}. With the same --output, it resumes.") from error


def has_api_server() -> bool:
    return internal_kv._internal_kv_exists(
        ray_constants.DASHBOARD_ADDRESS, namespace=ray_constants.KV_NAMESPACE_DASHBOARD
    )


def most_resources(name: str) -> float:
    """That the cluster has, or can start."""
    possible = state.get_max_resources_from_cluster_config() or {}
    return max(possible.get(name, 0), ray.cluster_resources().get(name, 0))


def nodes_to_come() -> list[int]:
    """The CPUs of some nodes of each type that the cluster can start."""
    types = state.get_cluster_config().node_group_configs
    return [int(kind.resources.get("CPU", 0)) for kind in types for _ in range(min(kind.max_count % 2**31, 64))]


def cpus_to_come() -> int:
    """On nodes that the cluster starts when a job asks for them."""
    return min(int(most_resources("CPU") - ray.cluster_resources().get("CPU", 0)), MOST_CPUS_TO_ASK_FOR)


def plan_workers(workers: int | None, gpus: int | None, default_cpu_workers: int) -> Workers:
    """`gpus` None takes all that the cluster has. Raises `UserError` for more than it can ever have."""
    if gpus is None:
        # An autoscaling cluster starts its first GPU node only when a job asks for one.
        gpus = int(ray.cluster_resources().get("GPU", 0)) or min(int(most_resources("GPU")), workers or 1)
    workers = workers or gpus or default_cpu_workers
    for resource, wanted in (("GPU", gpus), ("CPU", workers)):
        if wanted > (most := int(most_resources(resource))):
            raise UserError(f"The job needs {wanted} {resource}s and the cluster has {most}: ask for fewer.")
    if gpus:
        return Workers(workers, 1, 1 / -(-workers // gpus))
    nodes = [int(node["Resources"].get("CPU", 0)) for node in _nodes()]
    fitting = (cpus for cpus in range(max(nodes), 1, -1) if sum(node // cpus for node in nodes) >= workers)
    return Workers(workers, next(fitting, 1), 0)


def plan_trials(
    trials: int, at_once: int | None, gpus_each: float | None, workers: int | None, bytes_each: int
) -> tuple[int, Workers]:
    """How many trials run at once, and the workers of each. `gpus_each` None is one a worker, if there are any."""
    if gpus_each is None:
        gpus_each = (workers or 1) * bool(plan_workers(None, None, 1).gpus)
    workers = workers or max(1, math.ceil(gpus_each))
    if gpus_each > workers:
        raise UserError(f"{workers} workers cannot use {gpus_each:g} GPUs: raise train.workers, or leave it out.")
    gpus = ray.cluster_resources().get("GPU", 0)
    room = min(gpus / gpus_each, workers_that_fit(1) / workers) if gpus_each else workers_that_fit(bytes_each) / workers
    at_once = min(trials, at_once or max(1, int(room)))
    together = plan_workers(at_once * workers, math.ceil(round(at_once * gpus_each, 6)), 1)
    return at_once, Workers(workers, together.cpus, gpus_each / workers)


def workers_that_fit(bytes_each: int) -> int:
    """One for each CPU, as far as each node's memory allows."""
    resources = [node["Resources"] for node in _nodes()]
    return max(1, int(sum(min(node.get("CPU", 0), node.get("memory", 0) // bytes_each) for node in resources)))


def require_shared(folder: Location) -> None:
    """Results that a worker writes to a disk of its own are lost."""
    if not folder.is_local or _is_one_machine():
        return
    marker = folder / f"_probe-{uuid.uuid4().hex}"
    marker.write_bytes(b"")
    try:
        if not _all_nodes_see(marker.path):
            raise UserError(not_shared(folder))
    finally:
        marker.remove()


def require_visible(*models: str | None) -> None:
    """Every worker loads the model by itself."""
    for folder in (Location.of(model) for model in models if model and is_path(model)):
        if folder.is_local and not _is_one_machine() and not _all_nodes_see(folder.path):
            raise UserError(not_shared(folder))


def _all_nodes_see(path: str) -> bool:
    sees = ray.remote(num_cpus=0)(lambda: os.path.exists(path))
    placed = (NodeAffinitySchedulingStrategy(node["NodeID"], soft=True) for node in _nodes())
    probes = [sees.options(scheduling_strategy=strategy).remote() for strategy in placed]
    if not ray.cluster_resources().get("CPU"):  # only a head so far, so a worker must be started to look
        probes.append(sees.options(num_cpus=1).remote())
    return all(ray.get(probes))


def _is_one_machine() -> bool:
    return len(_nodes()) == 1 and not cpus_to_come()


@contextmanager
def _silenced() -> Iterator[None]:
    """Ray's core announces its log level straight to the terminal. Failures still arrive as exceptions."""
    with ExitStack() as stack, open(os.devnull, "w") as nowhere:
        for descriptor in (1, 2):
            stack.callback(os.close, saved := os.dup(descriptor))
            stack.callback(os.dup2, saved, descriptor)
            os.dup2(nowhere.fileno(), descriptor)
        yield


def _notice(notice: dict, **_: object) -> None:
    """Ray would print these among the results, and most are about its own housekeeping."""
    if any("marked dead" in line for line in notice["lines"]):
        log.warning("A node was lost.")


def _nodes() -> list[dict]:
    return [node for node in ray.nodes() if node["Alive"]]


def _join(address: str) -> None:
    try:
        ray.init(address=address, log_to_driver=False, logging_level=logging.ERROR)
    except (ConnectionError, ValueError, AuthenticationError) as error:
        raise UserError(
            f"Cannot join Ray at {address} ({first_line(error)}): check it, or use --address local."
        ) from error


def _start_private_ray(stack: ExitStack, metrics_port: int | None) -> None:
    stack.enter_context(mock.patch.dict(os.environ, PRIVATE_RAY))
    stack.enter_context(mock.patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False))
    # Even with no dashboard and no statistics, Ray's API server asks the cloud metadata addresses where it runs.
    with mock.patch.object(Node, "start_api_server"):
        ray.init(
            address="local",
            include_dashboard=False,
            _metrics_export_port=metrics_port,
            object_store_memory=OBJECT_STORE_BYTES,
            log_to_driver=False,
            logging_level=logging.ERROR,
        )
