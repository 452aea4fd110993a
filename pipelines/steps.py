"""What a worker does with one part of the corpus, in the scan and in the labelling, and how the results merge."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache

import msgspec
import numpy as np
import pyarrow as pa
from msgspec import Struct

from eventmill.labelers.applying import Labeller
from eventmill.labelers.candidates import Scanned
from eventmill.labelers.evidence.fitting import Fit
from eventmill.labelers.evidence.observing import Observations, Observer, merge_observations
from eventmill.labelers.index import RecordIndex
from eventmill.labelers.plan import Filter, Matcher, Plan
from eventmill.labelers.scanning import Scanner, batches
from eventmill.labelers.tally import Tally
from eventmill.pipelines.workspace import Workspace
from eventmill.schemas.corpus import Fields, Reader
from eventmill.schemas.faults import Fault, FaultCount
from eventmill.schemas.parts import Part
from eventmill.schemas.shards import ShardWriter


@dataclass(frozen=True, slots=True)
class Shared:
    """What all tasks of a run share. `work` holds the plan and the fit, and is new for every run."""

    work: Workspace
    sources: tuple[Workspace, ...]
    staged: str
    fields: Fields | None = None
    matcher: Matcher | None = None
    keep: Filter | None = None


def load_records(sources: Iterable[Workspace]) -> pa.Table:
    return pa.concat_tables(source.read_table("records") for source in sources)


@lru_cache(maxsize=1)
def load_index(work: Workspace, sources: tuple[Workspace, ...], has_matcher: bool) -> RecordIndex:
    """Built once in each process."""
    plan = work.load("plan", Plan)
    aliases = [(row["name"], row["alias"]) for source in sources for row in source.read_table("aliases").to_pylist()]
    key_roles = None if plan.settings.strategy == "evidence" else plan.key_roles
    # A user's matcher may find any of the other values, so one name is enough to ask it.
    return RecordIndex(load_records(sources), aliases, plan.schema, key_roles, any_name=has_matcher)


class CorpusRead(Struct):
    documents: int = 0
    names_found: bytes = b""  # for each record, the most of its names that stand in one part
    faults: FaultCount = msgspec.field(default_factory=FaultCount)
    observations: Observations = msgspec.field(default_factory=Observations)


def scan_part(shared: Shared, task: tuple[Part, Workspace]) -> CorpusRead:
    part, work = task
    if work.has("result"):
        return work.load("result", CorpusRead)
    plan, index = shared.work.load("plan", Plan), load_index(shared.work, shared.sources, shared.matcher is not None)
    scanner, observer = Scanner(plan, index, shared.matcher), Observer(plan.level, len(index))
    ids: list[str] = []
    faults: list[Fault] = []

    def scanned() -> Iterator[list[Scanned]]:
        for batch in batches(Reader(shared.fields, faults.append).read_part(part)):
            ids.extend(document.id for document in batch)
            found = scanner.scan(batch)
            if plan.settings.strategy == "evidence":
                observer.observe(found)
            yield found

    work.write_candidates(scanned())
    work.write_table("ids", pa.table({"id": pa.array(ids, pa.string())}))
    work.write_table("outcomes", scanner.outcomes.to_arrow())
    names_found = index.names_found(scanner.seen).clip(0, 255).astype(np.uint8).tobytes()
    result = CorpusRead(
        len(ids),
        names_found,
        work.save_faults(faults),
        observer.result(scanner.train_documents, scanner.train_frequency),
    )
    work.save("result", result)
    return result


def merge_corpus_read(parts: Iterable[CorpusRead]) -> CorpusRead:
    listed = [part for part in parts if part.names_found]
    if len(listed) < 2:
        return listed[0] if listed else CorpusRead()
    return CorpusRead(
        sum(part.documents for part in listed),
        np.max([np.frombuffer(part.names_found, np.uint8) for part in listed], axis=0).tobytes(),
        sum((part.faults for part in listed), FaultCount()),
        merge_observations(part.observations for part in listed),
    )


def label_part(shared: Shared, task: tuple[Part, Workspace]) -> Tally:
    part, work = task
    fit = shared.work.load("fit", Fit) if shared.work.has("fit") else None
    labeller, tally = Labeller(shared.work.load("plan", Plan), fit, shared.keep), Tally()
    with ShardWriter(shared.staged, part.number) as writer:
        for batch in work.read_candidates():
            writer.write(tally.count(labeller.label(batch)))
    shared.work.write_table(f"outcomes-{part.number}", labeller.outcomes.to_arrow())
    return tally
