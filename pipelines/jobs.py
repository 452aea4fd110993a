"""The shape of every job: tasks, a step that does its own reading and writing, and a combiner.

Bulk data goes from step to step through files and never through a shuffle or a side input, which the local runner holds
in memory. One unbranched chain also behaves the same on every runner.
"""

import gc
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import apache_beam as beam
import msgspec

from eventmill.schemas import files
from eventmill.schemas.errors import EventmillError

Task = TypeVar("Task")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Job(Generic[Task, Result]):
    """`step` must be safe to repeat. `merge` must give the same result however its inputs are grouped and ordered."""

    name: str
    tasks: Sequence[Task]
    step: Callable[[Task], Result]
    merge: Callable[[Iterable[Result]], Result]
    result_type: type[Result]


class RunJob(beam.PTransform):
    """Leaves in `folder` a mark for each finished task, a message for each failed one, and the merged result."""

    def __init__(self, job: Job[Any, Any], folder: str) -> None:
        super().__init__(job.name)
        self._job, self._folder = job, folder

    def expand(self, pipeline: beam.Pipeline) -> beam.PCollection:
        return (
            pipeline
            | "Tasks" >> beam.Create(list(enumerate(self._job.tasks))).with_output_types(Any)
            | "Step" >> beam.ParDo(_Step(self._job.step, self._folder))
            | "Merge" >> beam.CombineGlobally(Merge(self._job.merge))
            | "Save" >> beam.Map(_save, f"{self._folder}/result")
        )


class Merge(beam.CombineFn):
    """A combiner made of a plain function that merges counts."""

    def __init__(self, merge: Callable[[Iterable[Any]], Any]) -> None:
        self._merge = merge

    def create_accumulator(self) -> Any:
        return self._merge([])

    def add_input(self, accumulator: Any, element: Any) -> Any:
        return self._merge([accumulator, element])

    def merge_accumulators(self, accumulators: Iterable[Any]) -> Any:
        return self._merge(accumulators)

    def extract_output(self, accumulator: Any) -> Any:
        return accumulator


class _Step(beam.DoFn):
    def __init__(self, step: Callable[[Any], Any], folder: str) -> None:
        self._step, self._folder = step, folder
        self._finished = beam.metrics.Metrics.counter("eventmill", "tasks_finished")

    def process(self, element: tuple[int, Any]) -> Iterable[Any]:
        number, task = element
        # Bad input is reported through a file: raised, it would be retried and then buried in a runner's traceback.
        if files.list_files(f"{self._folder}/failed"):
            return
        try:
            with _seldom_collecting():
                result = self._step(task)
        except EventmillError as error:
            files.write_bytes(f"{self._folder}/failed/{number:08}", str(error).encode(errors="replace"))
            return
        files.write_bytes(f"{self._folder}/finished/{number:08}", b"")
        self._finished.inc()
        yield result


@contextmanager
def _seldom_collecting() -> Iterator[None]:
    """Steps make millions of small objects and few cycles. At its usual pace the collector takes much of the time."""
    thresholds = gc.get_threshold()
    gc.set_threshold(500_000, 50, 50)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)


def _save(result: Any, path: str) -> None:
    files.write_bytes(path, msgspec.msgpack.encode(result))


def load_result(job: Job[Any, Result], folder: str) -> Result:
    if failures := files.list_files(f"{folder}/failed"):
        raise EventmillError(files.read_bytes(f"{folder}/failed/{failures[0]}").decode())
    return msgspec.msgpack.decode(files.read_bytes(f"{folder}/result"), type=job.result_type)
