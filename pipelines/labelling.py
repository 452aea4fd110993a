"""`label` from end to end: read the tables, scan the corpus, label, and seal the run.

Each of the three is one Beam job. Between them the driver settles what needs the merged result of the job before.
"""

import uuid
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from eventmill.labelers import distance
from eventmill.labelers.drafting import Profiles, draft_schema, merge_profiles
from eventmill.labelers.importance import score_roles
from eventmill.labelers.inferring import make_plan
from eventmill.labelers.outcomes import best_outcomes, describe_nearest, rejects_table
from eventmill.labelers.plan import Plan, Settings
from eventmill.labelers.pseudo_triggers import best_groups
from eventmill.labelers.tally import Tally, merge_tallies
from eventmill.pipelines import steps
from eventmill.pipelines.jobs import Job
from eventmill.pipelines.runners import Runner
from eventmill.pipelines.workspace import Workspace
from eventmill.schemas import files
from eventmill.schemas.corpus import DOCUMENT_FORMATS, Part, plan_parts, read_documents
from eventmill.schemas.documents import Document
from eventmill.schemas.errors import EventmillError
from eventmill.schemas.event_schema import Schema
from eventmill.schemas.files import InputFile
from eventmill.schemas.progress import Progress
from eventmill.schemas.runs import Manifest, by_name, run_folder, seal_run
from eventmill.schemas.tables import TABLE_FORMATS, group_sources

_SAMPLE_DOCUMENTS = 60


@dataclass(frozen=True, slots=True)
class Jobs:
    read: Job[tuple[int, tuple[str, ...]], steps.TablesRead]
    scan: Job[Part, steps.CorpusRead]
    label: Job[int, Tally]


def make_jobs(work: Workspace, staged: str, tables: Sequence[InputFile], parts: Sequence[Part]) -> Jobs:
    """No job's graph depends on another's result: workers find what they need in the workspace."""
    sources = list(enumerate(group_sources([file.path for file in tables])))
    return Jobs(
        Job("Read tables", sources, partial(steps.read_source, work), steps.merge_tables_read, steps.TablesRead),
        Job("Scan documents", parts, partial(steps.scan_part, work), steps.merge_corpus_read, steps.CorpusRead),
        Job("Write labels", range(len(parts)), partial(steps.label_part, work, staged), merge_tallies, Tally),
    )


def build_graphs(out: str, runner: Runner) -> list[str]:
    """A dry run: have the runner build and check each job's graph, touching no storage. Returns the jobs' names."""
    folder = run_folder(out)
    jobs = make_jobs(Workspace(folder.work), folder.staged, [], [])
    for job in (jobs.read, jobs.scan, jobs.label):
        runner.submit(job, folder.work)
    return [jobs.read.name, jobs.scan.name, jobs.label.name]


def run_labelling(
    table_paths: Sequence[str],
    document_paths: Sequence[str],
    out: str,
    given: Schema,
    settings: Settings,
    runner: Runner,
    progress: Progress,
) -> None:
    runner.check_reachable([*table_paths, *document_paths, out])
    tables, other_tables = files.find_files(table_paths, TABLE_FORMATS)
    documents, other_documents = files.find_files(document_paths, DOCUMENT_FORMATS)
    notes = files.describe_skipped({*other_tables, *other_documents} - {file.path for file in tables + documents})
    parts = plan_parts(documents)
    runner.expect(len(parts))
    sample = list(islice(read_documents(documents[:: -(-len(documents) // _SAMPLE_DOCUMENTS)]), _SAMPLE_DOCUMENTS))
    if not (sample := sample or list(islice(read_documents(documents), _SAMPLE_DOCUMENTS))):
        raise EventmillError(f"There are no documents in {', '.join(document_paths)}.")

    folder = run_folder(out)
    with folder.writing() as staged:
        files.remove(f"{folder.work}/scans")
        work = Workspace(f"{folder.work}/scans/{uuid.uuid4().hex}")
        try:
            jobs = make_jobs(work, staged, tables, parts)
            read = runner.run(jobs.read, f"{work.path}/jobs/read")
            profiles = merge_profiles(read.profiles[number] for number in sorted(read.profiles))
            if not profiles:
                raise EventmillError(" ".join(read.notes))
            plan = _settle(settings, given, profiles, sample, progress)
            work.write_plan(plan)
            records = pa.concat_tables(work.tables("records"))
            _check_record_ids(records)
            corpus = runner.run(jobs.scan, f"{work.path}/jobs/scan")
            _check_document_ids(work, parts)
            tally = runner.run(jobs.label, f"{work.path}/jobs/label")
            rejects = _write_rejects(work, staged, records, corpus)
        finally:
            steps.load_index.cache_clear()
            files.remove(f"{folder.work}/scans")
        if not tally.events:
            nearest = "".join(f"\n  {line}" for line in describe_nearest(rejects))
            raise EventmillError(
                f"None of {len(records):,} records labelled any of {corpus.documents:,} documents at {plan.level} "
                f"level, so no run was written. Nearest to matching:{nearest}"
            )
        counts = tally.counts(corpus.documents)
        counts.records = {name: profiles[name].records for name in plan.schema.types}
        rejected = Counter(rejects["type"].to_pylist())
        counts.records_labelled = {name: count - rejected[name] for name, count in counts.records.items()}
        counts.rejects = by_name(Counter(rejects["reason"].to_pylist()))
        manifest = Manifest(
            source="generated",
            language=plan.language,
            level=plan.level,
            settings=msgspec.to_builtins(settings),
            schema=plan.schema,
            inputs={"tables": tables, "documents": documents},
            counts=counts,
            importance=score_roles(profiles, plan.schema),
            pseudo_triggers=best_groups(tally.patterns, plan.schema),
            notes=notes + read.notes,
        )
        seal_run(staged, manifest)


def _settle(
    settings: Settings, given: Schema, profiles: Profiles, sample: Sequence[Document], progress: Progress
) -> Plan:
    plan = make_plan(settings, draft_schema(profiles, given), profiles, sample)
    if "dis" in settings.strategy:
        distance.load_parser(settings.parser, plan.language)  # fail now if it is missing, not after the scan
    progress.say(f"Labelling {plan.language} text at {plan.level} level, by strategy {settings.strategy}.")
    return plan


def _repeated(table: pa.Table, keys: list[str]) -> dict[str, str] | None:
    counts = table.group_by(keys, use_threads=False).aggregate([([], "count_all")])
    return next(iter(counts.filter(pc.field("count_all") > 1).slice(0, 1).to_pylist()), None)


def _check_record_ids(records: pa.Table) -> None:
    if twice := _repeated(records, ["type", "id", "document_id"]):
        same = records.filter((pc.field("id") == twice["id"]) & (pc.field("type") == twice["type"])).to_pylist()
        places = " and ".join(f"{row['file']}:{row['line']}" for row in same[:2])
        raise EventmillError(f"{places}: two records have the id {twice['id']!r}. Give each its own.")


def _check_document_ids(work: Workspace, parts: Sequence[Part]) -> None:
    if twice := _repeated(pa.concat_tables(work.tables("ids")), ["id"]):
        holders = (
            part for part, ids in zip(parts, work.tables("ids"), strict=True) if twice["id"] in ids["id"].to_pylist()
        )
        paths = {
            file.path
            for part in holders
            for file in part.files
            if any(d.id == twice["id"] for d in read_documents([file]))
        }
        raise EventmillError(
            f"{' and '.join(sorted(paths))}: two documents have the id {twice['id']!r}. Give each its own."
        )


def _write_rejects(work: Workspace, staged: str, records: pa.Table, corpus: steps.CorpusRead) -> pa.Table:
    best = best_outcomes(chain(work.tables("outcomes"), work.tables("scan-outcomes")))
    rejects = rejects_table(records, best, np.frombuffer(corpus.records_seen, np.uint8).astype(np.int64))
    with files.replacing(f"{staged}/rejects.parquet") as stream:
        pq.write_table(rejects, stream, compression="zstd")
    return rejects
