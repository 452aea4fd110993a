"""Choosing a runner from the user's Beam options, and running jobs on it."""

import logging
import os
import re
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Self, TypeVar

import apache_beam as beam
from apache_beam.options.pipeline_options import (
    DirectOptions,
    GoogleCloudOptions,
    PipelineOptions,
    StandardOptions,
    TestOptions,
)
from apache_beam.runners.portability.fn_api_runner import FnApiRunner

from eventmill.pipelines.jobs import Job, RunJob, load_result
from eventmill.pipelines.local import WorkerPool
from eventmill.pipelines.loopback import loopback_only
from eventmill.schemas import files
from eventmill.schemas.errors import EventmillError, require
from eventmill.schemas.progress import Progress

Result = TypeVar("Result")

# Beam's DirectRunner would first try to download another runner, so these names all mean FnApiRunner.
_LOCAL_RUNNERS = ("", "direct", "fnapi", "switchingdirect", "bundlebaseddirect")


class Runner:
    """Runs jobs where the Beam options say; by default here, on every core."""

    def __init__(self, beam_options: Sequence[str], workers: int | None, progress: Progress) -> None:
        self._flags, self._progress = list(beam_options), progress
        options = _parse_options(self._flags)
        self.name = (options.view_as(StandardOptions).runner or "").lower().rpartition(".")[2].removesuffix("runner")
        self.is_local = self.name in _LOCAL_RUNNERS
        self.is_dry_run = bool(options.view_as(TestOptions).dry_run)
        if self.is_dry_run and self.name != "dataflow":
            raise EventmillError("--dry_run is an option of --runner DataflowRunner.")
        if self.name == "dataflow":
            require("google.cloud.storage", "gcp")
        asked = any(flag.startswith("--direct_num_workers") for flag in self._flags)
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        self._workers = workers or (options.view_as(DirectOptions).direct_num_workers if asked else 0) or cores
        self._pool: WorkerPool | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._pool:
            self._pool.close()

    def check_reachable(self, paths: Iterable[str]) -> None:
        if self.name == "dataflow" and (local := next(filter(files.is_local, paths), None)):
            raise EventmillError(f"Dataflow's workers cannot reach {local}. Use gs:// paths for inputs and output.")

    def expect(self, tasks: int) -> None:
        """Start workers ahead of a job of this many tasks. One task runs in this process, and opens no port."""
        if self.is_local and not self._pool and min(tasks, self._workers) > 1:
            self._pool = WorkerPool(min(tasks, self._workers))

    def run(self, job: Job[Any, Result], folder: str) -> Result:
        with self._progress.stage(job.name, len(job.tasks)) as report, _polling(f"{folder}/finished", report):
            self.submit(job, folder)
        return load_result(job, folder)

    def submit(self, job: Job[Any, Any], folder: str) -> None:
        """Waits for the job, unless this is a dry run."""
        with _quiet_beam(), loopback_only():
            pipeline = self._local_pipeline() if self.is_local else self._remote_pipeline(job.name)
            pipeline | RunJob(job, folder)
            try:
                result = pipeline.run()
                if not self.is_dry_run:
                    result.wait_until_finish()
            except Exception as error:
                self._explain(error)
                raise

    def _local_pipeline(self) -> beam.Pipeline:
        workers = len(self._pool.processes) if self._pool else 1
        options = PipelineOptions([f"--direct_num_workers={workers}", "--no_pipeline_type_check"])
        return beam.Pipeline(self._pool.runner() if self._pool else FnApiRunner(), options)

    def _remote_pipeline(self, job_name: str) -> beam.Pipeline:
        options = PipelineOptions(self._flags)
        cloud = options.view_as(GoogleCloudOptions)
        cloud.job_name = f"{cloud.job_name or f'eventmill-{os.urandom(4).hex()}'}-{job_name.lower().replace(' ', '-')}"
        try:
            return beam.Pipeline(options=options)
        except ValueError as error:
            raise EventmillError(" ".join(str(error).split())) from None

    def _explain(self, error: Exception) -> None:
        """Beam wraps what went wrong in a RuntimeError. Unwrap what is the user's or the machine's doing."""
        if "KeyboardInterrupt" in str(error):
            raise KeyboardInterrupt from None
        if self._pool:
            self._pool.check_alive()
        if system_error := re.findall(r"\[Errno \d+\] [^\n\[]*", str(error)):
            raise EventmillError(f"A worker could not go on: {system_error[-1].strip()}") from None
        if not self.is_local:
            raise EventmillError(f"The job failed on {self.name}: {error}") from None


def _parse_options(flags: list[str]) -> PipelineOptions:
    """Beam only warns of a flag that it does not know, which would let a mistyped option of ours pass."""
    options = PipelineOptions(flags)
    unknown: list[str] = []
    if flags:
        with _quiet_beam():
            options.get_all_options(add_extra_args_fn=lambda parser: unknown.extend(parser.parse_known_args(flags)[1]))
    if unknown:
        raise EventmillError(
            f"{unknown[0]} is not an option of eventmill label or of Beam. See eventmill label --help."
        )
    return options


@contextmanager
def _quiet_beam() -> Iterator[None]:
    """Beam also logs to the root logger, and adds a handler to it if there is none. Faults still arrive as errors."""
    root, silent, disabled = logging.getLogger(), logging.NullHandler(), logging.root.manager.disable
    root.addHandler(silent)
    logging.disable()
    try:
        yield
    finally:
        logging.disable(disabled)
        root.removeHandler(silent)


@contextmanager
def _polling(folder: str, report: Callable[[float], None]) -> Iterator[None]:
    """Count the marks of finished tasks, which works whatever the runner."""
    stop = threading.Event()

    def poll() -> None:
        while not stop.wait(0.25 if files.is_local(folder) else 10):
            report(len(files.list_files(folder)))

    threading.Thread(target=poll, daemon=True).start()
    try:
        yield
    finally:
        stop.set()
