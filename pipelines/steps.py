"""What a worker does with one task of each job, and how the results merge."""

from collections.abc import Iterable, Iterator
from functools import lru_cache

import numpy as np
import pyarrow as pa
from msgspec import Struct

from eventmill.labelers.applying import label_batch
from eventmill.labelers.candidates import Scanned
from eventmill.labelers.drafting import Profiles, profile_table
from eventmill.labelers.index import RecordIndex
from eventmill.labelers.outcomes import Outcomes
from eventmill.labelers.scanning import Scanner, batches
from eventmill.labelers.tally import Tally
from eventmill.pipelines.workspace import Workspace
from eventmill.schemas import tables
from eventmill.schemas.corpus import Part, read_part
from eventmill.schemas.records import records_to_arrow
from eventmill.schemas.shards import ShardWriter


class TablesRead(Struct):
    """By source number, so that the order of columns does not depend on which worker was first."""

    profiles: dict[int, Profiles] = {}
    notes: list[str] = []


def read_source(work: Workspace, task: tuple[int, tuple[str, ...]]) -> TablesRead:
    number, paths = task
    table = tables.read_source(paths)
    work.write_table("records", number, records_to_arrow(table.records))
    if table.aliases:
        work.write_table("aliases", number, pa.table(list(zip(*table.aliases, strict=True)), names=["name", "alias"]))
    return TablesRead({number: profile_table(table)}, table.notes)


def merge_tables_read(parts: Iterable[TablesRead]) -> TablesRead:
    total = TablesRead()
    for part in parts:
        total.profiles |= part.profiles
        total.notes = sorted([*total.notes, *part.notes])
    return total


@lru_cache(maxsize=1)
def load_index(work: Workspace) -> RecordIndex:
    """Built once in each process."""
    plan = work.plan()
    aliases = [(row["name"], row["alias"]) for table in work.tables("aliases") for row in table.to_pylist()]
    aliases += tables.read_aliases(plan.schema.aliases) if plan.schema.aliases else []
    anchors = None if plan.settings.strategy == "evidence" else plan.key_roles
    return RecordIndex(pa.concat_tables(work.tables("records")), aliases, plan.schema, anchors)


class CorpusRead(Struct):
    documents: int = 0
    records_seen: bytes = b""  # for each record, how many of its names stand in any one part


def scan_part(work: Workspace, part: Part) -> CorpusRead:
    index = load_index(work)
    scanner, ids = Scanner(work.plan(), index), []

    def scanned() -> Iterator[list[Scanned]]:
        for batch in batches(read_part(part)):
            ids.extend(document.id for document in batch)
            yield scanner.scan(batch)

    work.write_candidates(part.number, scanned())
    work.write_table("ids", part.number, pa.table({"id": pa.array(ids, pa.string())}))
    work.write_table("scan-outcomes", part.number, scanner.outcomes.to_arrow())
    return CorpusRead(len(ids), index.names_found(scanner.seen).clip(0, 255).astype(np.uint8).tobytes())


def merge_corpus_read(parts: Iterable[CorpusRead]) -> CorpusRead:
    listed = [part for part in parts if part.records_seen]
    seen = [np.frombuffer(part.records_seen, np.uint8) for part in listed]
    return CorpusRead(sum(part.documents for part in listed), np.max(seen, axis=0).tobytes() if seen else b"")


def label_part(work: Workspace, staged: str, number: int) -> Tally:
    plan, outcomes, tally = work.plan(), Outcomes(), Tally()
    with ShardWriter(staged, number) as writer:
        for batch in work.candidates(number):
            writer.write(tally.count(label_batch(plan, batch, outcomes)))
    work.write_table("outcomes", number, outcomes.to_arrow())
    return tally
