"""Runs the service in the foreground until it is interrupted."""

import os
import signal
import socket
import threading
from contextlib import suppress
from typing import Any

from ray import serve as ray_serve
from ray.exceptions import RayError

from ray_summ.errors import JobError, UserError, first_line
from ray_summ.serving.application import DRAIN_SECONDS, application
from ray_summ.serving.guard import is_loopback
from ray_summ.serving.settings import API_KEY, ServiceSettings, key_digest
from ray_summ.stages.cluster import connected
from ray_summ.stages.progress import log
from ray_summ.training.recipe_files import validated

APPLICATION = "ray-summ"


def serve(
    host: str = "127.0.0.1", port: int = 8000, address: str | None = None, metrics_port: int | None = None, **given: Any
) -> None:
    settings = validated(ServiceSettings, given)
    if not key_digest() and not is_loopback(host):
        raise UserError(f"Others can reach {host}: set {API_KEY} to a secret of your own, or leave --host out.")
    try:
        socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
    except OSError as error:
        raise UserError(
            f"Cannot listen on {host}:{port} ({error.strerror}): choose another --port or --host."
        ) from error
    hosted = settings.hosted()
    # Ray lowers its workers' priority, and a replica whose thread is interrupted stalls all of its others.
    os.environ.setdefault("RAY_worker_niceness", "0")
    with connected(address, metrics_port):
        if ray_serve.status().applications:
            raise UserError("This cluster already runs Serve: deploy with a config file, or use --address local.")
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, signal.default_int_handler)
        log.info(f"Loading {', '.join(model.name for model in hosted)}")
        try:
            ray_serve.start(proxy_location="HeadOnly", http_options={"host": host, "port": port})
            ingress = _deploy(application(settings, hosted, f"service-{port}"))
            log.info(f"Serving at http://{f'[{host}]' if ':' in host else host}:{port}")
            with suppress(KeyboardInterrupt):
                threading.Event().wait()
            log.info("Finishing the requests in hand.")
            with suppress(KeyboardInterrupt, TimeoutError, RayError):
                ingress.drain.remote().result(timeout_s=DRAIN_SECONDS)
        finally:
            ray_serve.shutdown()


def _deploy(app: Any) -> Any:
    try:
        return ray_serve.run(app, name=APPLICATION)
    except RuntimeError as error:
        causes = [line for line in str(error).splitlines() if "Error: " in line]
        raise JobError(f"The service cannot start: {causes[-1].strip() if causes else first_line(error)}") from error
