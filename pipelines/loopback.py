"""Keeps Beam's local gRPC servers on the loopback address.

The local runner binds `[::]:0`, all interfaces, with no authentication, and has no option to do otherwise.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from unittest.mock import patch

import grpc


@contextmanager
def loopback_only() -> Iterator[None]:
    make_server = grpc.server

    def loopback_server(*args: Any, **kwargs: Any) -> Any:
        server = make_server(*args, **kwargs)
        add_port = server.add_insecure_port
        server.add_insecure_port = lambda address: add_port(address.replace("[::]", "localhost"))
        return server

    with patch.object(grpc, "server", loopback_server):
        yield
