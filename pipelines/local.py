"""Beam's FnApiRunner on this machine: in one process, or on worker processes that last from job to job."""

import os
import subprocess
import sys
import threading
import time
import uuid
from contextlib import suppress
from typing import Any

import grpc
from apache_beam.runners.portability.fn_api_runner import FnApiRunner
from apache_beam.runners.portability.fn_api_runner.worker_handlers import GrpcWorkerHandler, WorkerHandler
from apache_beam.transforms.environments import Environment

from eventmill.schemas.errors import EventmillError

_URN = "eventmill:env:local_workers:v1"
_POOLS: dict[bytes, "WorkerPool"] = {}
# Each worker is one core's worth of work. Its servers are on this machine, whatever proxy the user has set.
_WORKER_ENVIRONMENT = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "no_grpc_proxy": "localhost"}


class WorkerPool:
    def __init__(self, size: int) -> None:
        self._report_thread_error = threading.excepthook
        threading.excepthook = self._on_thread_error
        self.key = uuid.uuid4().bytes
        environment = os.environ | _WORKER_ENVIRONMENT | {"PYTHONPATH": os.pathsep.join(sys.path)}
        command = [sys.executable, "-P", "-m", "eventmill.pipelines.worker"]
        self.processes = [
            subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL, env=environment, bufsize=0)
            for _ in range(size)
        ]
        self.idle = list(self.processes)
        _POOLS[self.key] = self

    def _on_thread_error(self, arguments: threading.ExceptHookArgs) -> None:
        """When a worker ends early, Beam's reader threads die of it. `check_alive` reports that in one line."""
        if not isinstance(arguments.exc_value, grpc.RpcError):
            self._report_thread_error(arguments)

    def runner(self) -> FnApiRunner:
        return FnApiRunner(default_environment=_PoolEnvironment(self.key))

    def check_alive(self) -> None:
        for process in self.processes:
            if (status := process.poll()) is not None:
                raise EventmillError(
                    f"A worker process ended with status {status}. If memory ran out, try fewer with --workers."
                )

    def close(self) -> None:
        _POOLS.pop(self.key, None)
        for process in self.processes:
            process.kill()
        for process in self.processes:
            process.communicate()
        threading.excepthook = self._report_thread_error


class _PoolEnvironment(Environment):
    def __init__(self, key: bytes) -> None:
        super().__init__()
        self._key = key

    def to_runner_api_parameter(self, context: Any) -> tuple[str, bytes]:
        return _URN, self._key


@WorkerHandler.register_environment(_URN, bytes)
class _PoolHandler(GrpcWorkerHandler):
    def __init__(self, key: bytes, state: Any, provision_info: Any, grpc_server: Any) -> None:
        super().__init__(state, provision_info, grpc_server)
        self._pool = _POOLS[key]
        self._process = self._pool.idle.pop()
        self._stopped = False

    def start_worker(self) -> None:
        assert self._process.stdin
        with suppress(BrokenPipeError):
            self._process.stdin.write(f"{self.control_address} {self.worker_id}\n".encode())
        threading.Thread(target=self._watch, daemon=True).start()

    def _watch(self) -> None:
        """The runner would wait for ever for a worker that has died."""
        while not self._stopped:
            if self._process.poll() is not None:
                self.control_conn.abort(RuntimeError("worker died"))
            time.sleep(0.1)

    def stop_worker(self) -> None:
        self._stopped = True
        self._pool.idle.append(self._process)
