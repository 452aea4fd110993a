"""The three steps that turn knowledge-base dumps into records without holding a dump in memory."""

import zlib
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from msgspec import Struct

from eventmill.pipelines.workspace import Workspace
from eventmill.schemas import files, freebase, graphs, wikidata
from eventmill.schemas.event_schema import Schema
from eventmill.schemas.faults import Fault
from eventmill.schemas.parts import Part
from eventmill.schemas.records import Table, to_arrow
from eventmill.schemas.tables import Layout

BUCKET_BYTES = 64 << 20  # of a dump's text


@dataclass(frozen=True, slots=True)
class Join:
    work: Workspace
    buckets: int
    types: tuple[str, ...]


class DumpRead(Struct):
    labels: dict[str, str] = {}
    unusable: int = 0
    faults: list[Fault] = []


def merge_dump_read(parts: Iterable[DumpRead]) -> DumpRead:
    total = DumpRead()
    for part in parts:
        total = DumpRead(total.labels | part.labels, total.unusable + part.unusable, sorted(total.faults + part.faults))
    return total


def deal_facts(join: Join, part: Part) -> DumpRead:
    """Facts go to the bucket of the topic that they point to, and names to that of the topic that they name."""
    read, chunk = DumpRead(), 0
    for file in part.files:
        reader = freebase.read_triples if files.format_of(file.path) in freebase.RDF_FORMATS else wikidata.read_entities
        for graph in reader(file.path, part.holds, join.types, read.faults.append):
            facts, names = to_arrow(graph.facts, graphs.FACT_COLUMNS), to_arrow(graph.names, graphs.NAME_COLUMNS)
            _write(join, f"facts/{part.number}-{chunk}", facts, pc.coalesce(facts["topic"], facts["node"]))
            _write(join, f"names/{part.number}-{chunk}", names, names["topic"])
            read.labels |= graph.labels
            read.unusable += graph.unusable
            chunk += 1
    return read


def name_facts(join: Join, bucket: int) -> int:
    """With their names filled in, facts go on to the bucket of their own node. Returns how many there were."""
    facts, aliases = graphs.join_names(_read(join, "facts", bucket), _read(join, "names", bucket))
    _write(join, f"named/{bucket}", facts, facts["node"])
    join.work.write_table(f"aliases-{bucket}", aliases)
    return len(facts)


def assemble_bucket(join: Join, bucket: int, schema: Schema) -> Table:
    read = join.work.load("read", DumpRead)
    table = graphs.assemble(
        _read(join, "named", bucket), _read(join, "names", bucket), read.labels, Layout(schema), join.types
    )
    table.aliases = join.work.read_table(f"aliases-{bucket}")
    if not bucket:
        table.faults = read.faults
        table.notes += [
            f"{read.unusable} dates of the knowledge base are before year 1000 or vaguer than a year, and are empty."
        ] * bool(read.unusable)
    return table


def _write(join: Join, name: str, table: pa.Table, keys: pa.ChunkedArray) -> None:
    """One file, with a row group for each bucket."""
    buckets = np.zeros(len(table), dtype=np.int64)
    if join.buckets > 1:
        distinct = pc.unique(keys)
        hashes = np.fromiter(map(zlib.crc32, distinct.cast(pa.binary()).to_pylist()), np.int64, len(distinct))
        buckets = hashes[pc.index_in(keys, distinct).to_numpy()] % join.buckets
        table = table.take(np.argsort(buckets, kind="stable"))
    sizes = np.bincount(buckets, minlength=join.buckets).tolist()
    with (
        files.replacing(f"{join.work.path}/{name}") as stream,
        pq.ParquetWriter(stream, table.schema, write_statistics=False) as writer,
    ):
        for size, end in zip(sizes, np.cumsum(sizes).tolist(), strict=True):
            writer.write_table(table.slice(end - size, size), row_group_size=max(1, size))


def _read(join: Join, kind: str, bucket: int) -> pa.Table:
    pieces = []
    for name in files.list_files(f"{join.work.path}/{kind}"):
        with files.open_binary(f"{join.work.path}/{kind}/{name}") as stream:
            pieces.append(pq.ParquetFile(stream).read_row_group(bucket, use_threads=False))
    return pa.concat_tables(pieces)
