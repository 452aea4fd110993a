"""The files through which one job hands its results to the next, in `RUN/.work/cache`.

Each folder is named by a fingerprint of all that went into it. So a rerun finds the work that still holds, whether the
last run was killed, documents were added, or only the threshold changed; and it never finds work that is stale.
"""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TypeVar

import msgspec
import pyarrow as pa
import pyarrow.parquet as pq

from eventmill.labelers.candidates import Scanned
from eventmill.schemas import files
from eventmill.schemas.faults import Fault, FaultCount

Saved = TypeVar("Saved")
_BATCHES = pa.schema([("batch", pa.large_binary())])


def fingerprint(*inputs: object) -> str:
    return hashlib.blake2b(msgspec.json.encode([_code(), *inputs]), digest_size=10).hexdigest()


@cache
def _code() -> str:
    """Work done by other code is stale too."""
    root = Path(__file__).parent.parent
    sources = sorted(path for layer in ("schemas", "labelers", "pipelines") for path in (root / layer).rglob("*.py"))
    return hashlib.blake2b(b"".join(path.read_bytes() for path in sources)).hexdigest()


@dataclass(frozen=True, slots=True)
class Workspace:
    path: str

    def at(self, name: str) -> "Workspace":
        return Workspace(f"{self.path}/{name}")

    def save(self, name: str, value: object) -> None:
        files.write_bytes(f"{self.path}/{name}", msgspec.msgpack.encode(value))

    def load(self, name: str, kind: type[Saved]) -> Saved:
        return msgspec.msgpack.decode(files.read_bytes(f"{self.path}/{name}"), type=kind)

    def has(self, name: str) -> bool:
        return files.exists(f"{self.path}/{name}")

    def save_faults(self, faults: list[Fault]) -> FaultCount:
        self.save("faults", faults)
        return FaultCount(len(faults), min(faults, default=None))

    def write_table(self, name: str, table: pa.Table) -> None:
        with files.replacing(f"{self.path}/{name}.parquet") as stream:
            pq.write_table(table, stream)

    def read_table(self, name: str) -> pa.Table:
        with files.open_binary(f"{self.path}/{name}.parquet") as stream:
            return pq.ParquetFile(stream).read(use_threads=False)

    def write_candidates(self, batches: Iterable[Sequence[Scanned]]) -> None:
        with (
            files.replacing(f"{self.path}/candidates.parquet") as stream,
            pq.ParquetWriter(stream, _BATCHES, use_dictionary=False, write_statistics=False) as writer,
        ):
            for batch in batches:
                writer.write_table(pa.table([[msgspec.msgpack.encode(batch)]], schema=_BATCHES))

    def read_candidates(self) -> Iterator[list[Scanned]]:
        decoder = msgspec.msgpack.Decoder(list[Scanned])
        with files.open_binary(f"{self.path}/candidates.parquet") as stream:
            parquet = pq.ParquetFile(stream)
            for group in range(parquet.num_row_groups):
                yield decoder.decode(parquet.read_row_group(group, use_threads=False)["batch"][0].as_py())

    def keep_only(self, kept: Iterable["Workspace"]) -> None:
        paths = {each.path for each in kept}
        for name in {name.partition("/")[0] for name in files.list_files(self.path)}:
            if self.at(name).path not in paths:
                files.remove(self.at(name).path)
