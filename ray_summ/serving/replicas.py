"""What every replica sets up in its own process."""

import ray
from ray.serve._private import replica

from ray_summ.serving.guard import is_loopback


def keep_to_loopback() -> None:
    """Each replica opens a gRPC port on every interface, even in a Ray that otherwise listens on loopback only."""
    if is_loopback(ray.util.get_node_ip_address()):
        add_port = replica.add_port_to_grpc_server
        replica.add_port_to_grpc_server = lambda server, _: add_port(server, "127.0.0.1:0")
