"""The files through which one job hands its results to the next."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import msgspec
import pyarrow as pa
import pyarrow.parquet as pq

from eventmill.labelers.candidates import Scanned
from eventmill.labelers.plan import Plan
from eventmill.schemas import files

_BATCHES = pa.schema([("batch", pa.large_binary())])


@dataclass(frozen=True, slots=True)
class Workspace:
    path: str

    def write_table(self, kind: str, number: int, table: pa.Table) -> None:
        with files.replacing(f"{self.path}/{kind}/{number:06}.parquet") as stream:
            pq.write_table(table, stream)

    def tables(self, kind: str) -> Iterator[pa.Table]:
        """In the order of their tasks."""
        for name in files.list_files(f"{self.path}/{kind}"):
            with files.open_binary(f"{self.path}/{kind}/{name}") as stream:
                table = pq.ParquetFile(stream).read(use_threads=False)
            yield table

    def write_plan(self, plan: Plan) -> None:
        files.write_bytes(f"{self.path}/plan.json", msgspec.json.encode(plan))

    def plan(self) -> Plan:
        return msgspec.json.decode(files.read_bytes(f"{self.path}/plan.json"), type=Plan)

    def write_candidates(self, number: int, batches: Iterable[Sequence[Scanned]]) -> None:
        with (
            files.replacing(f"{self.path}/candidates/{number:06}.parquet") as stream,
            pq.ParquetWriter(stream, _BATCHES, use_dictionary=False, write_statistics=False) as writer,
        ):
            for batch in batches:
                writer.write_table(pa.table([[msgspec.msgpack.encode(batch)]], schema=_BATCHES))

    def candidates(self, number: int) -> Iterator[list[Scanned]]:
        decoder = msgspec.msgpack.Decoder(list[Scanned])
        with files.open_binary(f"{self.path}/candidates/{number:06}.parquet") as stream:
            parquet = pq.ParquetFile(stream)
            for group in range(parquet.num_row_groups):
                yield decoder.decode(parquet.read_row_group(group, use_threads=False)["batch"][0].as_py())
