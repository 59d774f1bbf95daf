"""The service as a Serve application: an ingress, a deployment for each model, and one for batches."""

import asyncio
import re
from typing import Any

import ray
from fastapi import FastAPI
from ray import serve

from ray_summ.errors import UserError
from ray_summ.serving.batch_store import BatchStore
from ray_summ.serving.batches import Batches
from ray_summ.serving.guard import RETRY_SECONDS, UPLOADS_AT_ONCE, Limits
from ray_summ.serving.online import Online
from ray_summ.serving.replicas import keep_to_loopback
from ray_summ.serving.routes import make_app
from ray_summ.serving.settings import HostedModel, ServiceSettings, key_digest
from ray_summ.stages.cluster import (
    MODEL_WORKER_ENVIRONMENT,
    Workers,
    most_resources,
    nodes_to_come,
    require_shared,
    require_visible,
    workers_that_fit,
)
from ray_summ.stages.homes import lasting, runs_home
from ray_summ.training.recipe_files import validated

MOST_THREADS = 4  # beyond these, another replica serves more than more threads would
CPU_REQUESTS, GPU_REQUESTS = 32, 256  # that a replica holds; it is scaled to a quarter of that
BATCH_WORKER_BYTES = 4 * 2**30  # with room for the replicas beside it
DRAIN_SECONDS = 120
ON_THE_HEAD = {"num_cpus": 0, "resources": {"node:__internal_head__": 0.001}}
SHARED_OPTIONS = {
    "logging_config": {"enable_access_log": False},
    "health_check_period_s": 2,
    "graceful_shutdown_wait_loop_s": 0.2,
    "graceful_shutdown_timeout_s": DRAIN_SECONDS,
}


@serve.ingress()
class Ingress:
    def __init__(self, hosted: list[HostedModel], store: BatchStore, limits: Limits, batches: Any, *handles: Any):
        keep_to_loopback()
        self.limits, self.application = limits, serve.get_replica_context().app_name
        self.names = {handle.deployment_name: model.name for model, handle in zip(hosted, handles, strict=True)}
        models = {model.name: (model, handle) for model, handle in zip(hosted, handles, strict=True)}
        self.routes = make_app(models, batches, store, limits, self.unready)

    def __serve_build_asgi_app__(self) -> FastAPI:
        return self.routes

    async def unready(self) -> list[str]:
        deployments = (await asyncio.to_thread(serve.status)).applications[self.application].deployments
        return [name for key, name in self.names.items() if not deployments[key].replica_states.get("RUNNING")]

    async def drain(self) -> None:
        """Refuses new requests, and returns when those in hand are answered."""
        self.limits.is_draining = True
        while self.limits.in_hand.total():
            await asyncio.sleep(0.05)


def build(arguments: dict[str, Any]) -> Any:
    """For `serve deploy`."""
    settings = validated(ServiceSettings, arguments)
    return application(settings, settings.hosted(), "service")


def application(settings: ServiceSettings, hosted: list[HostedModel], default_folder: str) -> Any:
    cpus, gpus = (int(most_resources(name)) for name in ("CPU", "GPU"))
    working = sum(model.takes_controls for model in hosted) or 1
    nodes = [int(node["Resources"].get("CPU", 0)) for node in ray.nodes() if node["Alive"]]
    nodes += nodes_to_come() if cpus > sum(nodes) else []
    replicas, largest_node = working * settings.min_replicas, max(nodes)
    fitting = (count for count in range(MOST_THREADS, 0, -1) if sum(node // count for node in nodes) >= replicas)
    if (threads := settings.threads or next(fitting, 1)) > largest_node:
        raise UserError(f"A replica needs {threads} CPUs and the largest node has {largest_node}: lower --threads.")
    # Models take turns on cores that are too few to divide, and a batch's worker has a share of a GPU.
    reserved = threads if sum(node // threads for node in nodes) >= replicas else 1 / -(-replicas // cpus)
    require_visible(*(name for model in hosted for name in (model.model, model.selector)))
    on_gpus = sum(model.wants_gpu for model in hosted)
    gpu_share = 1 / -(-(on_gpus * settings.min_replicas + 1) // gpus) if gpus else 0
    handles, pools, queue = [], {}, 0
    for number, model in enumerate(hosted):
        own_gpus = gpu_share * model.wants_gpu
        room = (round(gpus / own_gpus) - 1) // on_gpus if own_gpus else cpus // threads // working
        most = max(settings.min_replicas, settings.max_replicas or room)
        held = GPU_REQUESTS if own_gpus else CPU_REQUESTS
        queue += (most + 1) * held
        deployment = serve.deployment(
            Online,
            name=f"model-{number}-{re.sub(r'[^A-Za-z0-9]+', '-', model.name)}",
            max_ongoing_requests=held,
            max_queued_requests=held,
            autoscaling_config={
                "min_replicas": settings.min_replicas,
                "max_replicas": most,
                "target_ongoing_requests": held // 4,
                "upscale_delay_s": 5,
                "look_back_period_s": 15,
            },
            ray_actor_options={
                "num_cpus": 0 if own_gpus else reserved * model.takes_controls,
                "num_gpus": own_gpus,
                "runtime_env": MODEL_WORKER_ENVIRONMENT,
            },
            **SHARED_OPTIONS,
        )
        handles.append(deployment.bind(model, threads, "cuda" if own_gpus else "cpu"))
        count = 1 if own_gpus else min(workers_that_fit(BATCH_WORKER_BYTES), largest_node)
        pools[model.name] = model, Workers(count, 1, own_gpus)
    store = BatchStore(lasting(settings.storage) if settings.storage else runs_home() / default_folder)
    store.home.make_folder()
    require_shared(store.home)
    batches = serve.deployment(Batches, max_ongoing_requests=64, ray_actor_options=ON_THE_HEAD, **SHARED_OPTIONS)
    sizes = (int(megabytes * 2**20) for megabytes in (settings.max_body_megabytes, settings.max_upload_megabytes))
    limits = Limits(key_digest(), next(sizes), next(sizes), settings.max_queue or queue)
    ingress = serve.deployment(
        Ingress,
        max_ongoing_requests=4 * limits.queue + UPLOADS_AT_ONCE + 64,  # the guard refuses long before this
        max_queued_requests=256,
        backpressure_config={"retry_after_s": RETRY_SECONDS},
        ray_actor_options=ON_THE_HEAD,
        **SHARED_OPTIONS,
    )
    return ingress.bind(hosted, store, limits, batches.bind(store, pools, settings), *handles)
