"""ray-summ serve"""

from typing import Annotated

from typer import Option

from ray_summ.cli.shared import Address, Preset
from ray_summ.decoding.presets import DEFAULT_PRESET


def serve(
    models: Annotated[
        list[str] | None, Option("--model", help="A model, or NAME=MODEL. May be repeated; the first is the default.")
    ] = None,
    host: Annotated[str, Option(help="Any but a loopback address needs RAY_SUMM_API_KEY.")] = "127.0.0.1",
    port: Annotated[int, Option(min=1, max=65535)] = 8000,
    preset: Preset = DEFAULT_PRESET,
    selector: Annotated[str | None, Option(help="Another selector for queries, or none to take no queries.")] = None,
    threads: Annotated[int | None, Option(help="For each replica. By default, a share of a node's CPUs.")] = None,
    min_replicas: Annotated[int | None, Option(help="Of each model. By default 1.")] = None,
    max_replicas: Annotated[int | None, Option(help="By default, as many as the cluster has room for.")] = None,
    max_queue: Annotated[int | None, Option(help="Requests in hand. By default as many as the replicas hold.")] = None,
    storage: Annotated[str | None, Option(help="The folder for batches.")] = None,
    keep_hours: Annotated[float | None, Option(help="How long a batch is kept after it ends. By default 24.")] = None,
    metrics_port: Annotated[int | None, Option(help="Where a private Ray shows Prometheus metrics.")] = None,
    address: Address = None,
) -> None:
    """Serve summaries over HTTP, with a page to try them."""
    settings = {name: value for name, value in locals().items() if value is not None}
    from ray_summ.serving.run import serve

    serve(**settings)
