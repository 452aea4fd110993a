"""From the user's tables and dumps to records in the workspace, with the merged counts that draft the schema."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import msgspec
from msgspec import Struct

from eventmill.labelers.profiling import Profiles, merge_profiles, profile_table
from eventmill.pipelines import joining
from eventmill.pipelines.jobs import Job
from eventmill.pipelines.workspace import Workspace, fingerprint
from eventmill.schemas import files, freebase, wikidata, wikipedia
from eventmill.schemas.errors import EventmillError
from eventmill.schemas.event_schema import Schema
from eventmill.schemas.faults import FaultCount
from eventmill.schemas.files import InputFile
from eventmill.schemas.parts import PART_BYTES, Part, plan_parts, text_bytes
from eventmill.schemas.records import ALIAS_COLUMNS, Table, to_arrow
from eventmill.schemas.rows import JSON_FORMATS
from eventmill.schemas.tables import TABLE_FORMATS, read_aliases, read_table

SOURCE_FORMATS = (*TABLE_FORMATS, *freebase.RDF_FORMATS, freebase.TYPE_LIST_FORMAT)
Source = tuple[int, Callable[[], Table], Workspace]
RunJob = Callable[[Job[Any, Any]], Any]


class TablesRead(Struct):
    """Profiles are by source number, so that the order of columns does not depend on which worker was first."""

    profiles: dict[int, Profiles] = {}
    notes: list[str] = []
    faults: FaultCount = msgspec.field(default_factory=FaultCount)


def read_source(source: Source) -> TablesRead:
    number, read, work = source
    if not work.has("result"):
        table = read()
        work.write_table("records", table.records)
        work.write_table("aliases", table.aliases)
        work.save("result", (profile_table(table), table.notes, work.save_faults(table.faults)))
    profiles, notes, faults = work.load("result", tuple[Profiles, list[str], FaultCount])
    return TablesRead({number: profiles}, notes, faults)


def merge_tables_read(parts: Iterable[TablesRead]) -> TablesRead:
    total = TablesRead()
    for part in parts:
        total = TablesRead(total.profiles | part.profiles, sorted(total.notes + part.notes), total.faults + part.faults)
    return total


def read_job(sources: Sequence[Source]) -> Job[Any, TablesRead]:
    return Job("Read tables", sources, read_source, merge_tables_read, TablesRead)


def deal_job(join: joining.Join, parts: Sequence[Part]) -> Job[Any, joining.DumpRead]:
    return Job("Deal facts", parts, partial(joining.deal_facts, join), joining.merge_dump_read, joining.DumpRead)


def name_job(join: joining.Join) -> Job[Any, int]:
    return Job("Join names", range(join.buckets), partial(joining.name_facts, join), sum, int)


def _aliases(path: str) -> Table:
    return Table(aliases=read_aliases(path))


def _redirects(path: str) -> Table:
    return Table(aliases=to_arrow(list(wikipedia.redirects(path)), ALIAS_COLUMNS))


@dataclass(frozen=True, slots=True)
class Records:
    sources: tuple[Workspace, ...]
    profiles: Profiles
    notes: list[str]


class TableReading:
    def __init__(
        self, inputs: Sequence[InputFile], schema: Schema, types: Sequence[str], documents: Sequence[InputFile] = ()
    ) -> None:
        """Of the `documents`, only Wikipedia dumps matter here: their redirects are aliases."""
        self._schema = schema
        self._aliases = [files.describe(schema.aliases)] if schema.aliases else []
        self._wikis = [file for file in documents if files.format_of(file.path) == "xml"]
        self.inputs = [*(file for file in inputs if file not in self._aliases), *self._aliases]
        formats = {file: files.format_of(file.path) for file in inputs if file not in self._aliases}
        listed = [
            name
            for file, kind in formats.items()
            if kind == freebase.TYPE_LIST_FORMAT
            for name in freebase.read_cvt_types(file.path)
        ]
        self._asked, self._types = tuple(types), tuple(types or listed)
        self._dumps = [
            file
            for file, kind in formats.items()
            if kind in freebase.RDF_FORMATS or (kind in JSON_FORMATS and wikidata.is_wikidata(file.path))
        ]
        self._tables = [file for file, kind in formats.items() if kind in TABLE_FORMATS and file not in self._dumps]
        self._dump_parts = plan_parts(self._dumps, PART_BYTES * 3 // 4)
        if types and not self._dumps:
            raise EventmillError("--types picks from a Freebase or Wikidata dump, and there is none among the tables.")

    def parallel_tasks(self) -> int:
        """How many workers the reading could keep busy."""
        return max(len(self._dump_parts), min(len(self._tables), sum(map(text_bytes, self._tables)) // PART_BYTES))

    def run(self, run_job: RunJob, cache: Workspace, scratch: Workspace) -> Records:
        layout = {
            name: (t.table, t.columns, t.narrow, {r: each.column for r, each in t.roles.items()})
            for name, t in self._schema.types.items()
        }
        readers: list[tuple[Callable[[], Table], object]] = [
            (partial(read_table, f.path, self._schema), (f, layout)) for f in self._tables
        ]
        readers += [(partial(_aliases, file.path), ("aliases", file)) for file in self._aliases]
        readers += [(partial(_redirects, file.path), ("redirects", file)) for file in self._wikis]
        size = sum(map(text_bytes, self._dumps))
        join = joining.Join(scratch.at("join"), -(-size // joining.BUCKET_BYTES), self._types)
        dump_key = fingerprint(self._dumps, layout, self._types)
        readers += [
            (partial(joining.assemble_bucket, join, n, self._schema), (dump_key, n)) for n in range(join.buckets)
        ]
        sources = [(number, read, cache.at(fingerprint(key))) for number, (read, key) in enumerate(readers)]
        if not all(work.has("result") for _, _, work in sources[len(sources) - join.buckets :]):
            join.work.save("read", run_job(deal_job(join, self._dump_parts)))
            run_job(name_job(join))
        read: TablesRead = run_job(read_job(sources))
        profiles = merge_profiles(read.profiles[number] for number in sorted(read.profiles))
        notes = _summed(read.notes) + read.faults.check(sum(profile.records for profile in profiles.values()), "rows")
        if not profiles:
            picked = (
                f" of the types {', '.join(self._asked)}; `eventmill types` lists those that they hold"
                if self._asked
                else ""
            )
            raise EventmillError(" ".join(notes if notes and not picked else [f"The tables hold no records{picked}."]))
        return Records(tuple(work for _, _, work in sources), profiles, notes)


def _summed(notes: Iterable[str]) -> list[str]:
    """Buckets each note their own count of the same thing."""
    totals: Counter[str] = Counter()
    for note in notes:
        found = re.fullmatch(r"(\d+)( .*)", note)
        totals[found[2] if found else note] += int(found[1]) if found else 0
    return [f"{total:,}{text}" if total else text for text, total in totals.items()]
