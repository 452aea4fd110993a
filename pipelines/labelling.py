"""`label` from end to end: read the tables, scan the corpus, fit, write the labels and seal the run.

Reading, scanning and writing are one Beam job each. Between them the driver settles what needs a merged result.
"""

import uuid
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa

from eventmill.labelers import distance
from eventmill.labelers.drafting import describe_columns, draft_schema
from eventmill.labelers.evidence.fitting import fit_evidence
from eventmill.labelers.evidence.verifying import load_entailment
from eventmill.labelers.importance import score_roles
from eventmill.labelers.inferring import make_plan
from eventmill.labelers.narrowing import check_narrowing
from eventmill.labelers.outcomes import best_outcomes, describe_nearest, rejects_table, with_faults
from eventmill.labelers.plan import Filter, Matcher, Plan, Settings
from eventmill.labelers.profiling import Profiles
from eventmill.labelers.pseudo_triggers import best_groups
from eventmill.labelers.scanning import scan_settings
from eventmill.labelers.tally import Tally, merge_tallies
from eventmill.pipelines import steps
from eventmill.pipelines.checks import check_document_ids, check_record_ids, check_schema_edits
from eventmill.pipelines.jobs import Job, Result
from eventmill.pipelines.joining import Join
from eventmill.pipelines.reading import SOURCE_FORMATS, TableReading, deal_job, name_job, read_job
from eventmill.pipelines.runners import Runner
from eventmill.pipelines.workspace import Workspace, fingerprint
from eventmill.schemas import files
from eventmill.schemas.corpus import DOCUMENT_FORMATS, Fields, Reader
from eventmill.schemas.documents import Document
from eventmill.schemas.errors import EventmillError
from eventmill.schemas.event_schema import Schema
from eventmill.schemas.faults import Fault
from eventmill.schemas.parts import Part, plan_parts
from eventmill.schemas.progress import Progress
from eventmill.schemas.records import Table
from eventmill.schemas.runs import Counts, Cue, Manifest, by_name, run_folder, seal_run

Scans = list[tuple[Part, Workspace]]
_SAMPLE_DOCUMENTS = 60


@dataclass(frozen=True, slots=True)
class Request:
    tables: Sequence[str]
    documents: Sequence[str]
    out: str
    schema: Schema
    settings: Settings
    types: Sequence[str]
    fields: Fields
    matcher: Matcher | None = None
    keep: Filter | None = None


def scan_job(shared: steps.Shared, scans: Scans) -> Job[Any, steps.CorpusRead]:
    return Job("Scan documents", scans, partial(steps.scan_part, shared), steps.merge_corpus_read, steps.CorpusRead)


def label_job(shared: steps.Shared, scans: Scans) -> Job[Any, Tally]:
    return Job("Write labels", scans, partial(steps.label_part, shared), merge_tallies, Tally)


def build_graphs(request: Request, runner: Runner) -> list[str]:
    """A dry run: have the runner build and check each job's graph, touching no storage. Returns the jobs' names."""
    folder = run_folder(request.out)
    work, part = Workspace(folder.work), Part(0, ())
    shared = steps.Shared(work, (work,), folder.staged, request.fields, request.matcher, request.keep)
    join = Join(work, 1, tuple(request.types))
    jobs: list[Job[Any, Any]] = [deal_job(join, [part]), name_job(join), read_job([(0, Table, work)])]
    jobs += [scan_job(shared, [(part, work)]), label_job(shared, [(part, work)])]
    for job in jobs:
        runner.submit(job, folder.work)
    return [job.name for job in jobs]


class Labelling:
    def __init__(self, request: Request, runner: Runner, progress: Progress) -> None:
        self._request, self._runner, self._progress = request, runner, progress
        runner.check_reachable([*request.tables, *request.documents, request.out])
        tables, other_tables = files.find_files(request.tables, SOURCE_FORMATS)
        self._documents, other_documents = files.find_files(request.documents, DOCUMENT_FORMATS)
        self._folder = run_folder(request.out)
        # An earlier run inside an input folder is not input.
        tables, self._documents = (
            [file for file in each if not self._folder.owns(file.path)] for each in (tables, self._documents)
        )
        self._reading = TableReading(tables, request.schema, request.types, self._documents)
        self._notes = files.describe_skipped(
            {*other_tables, *other_documents} - {file.path for file in tables + self._documents}
        )
        self._documents = [file for file in self._documents if file not in tables]  # one folder may hold both
        if not self._documents:
            raise EventmillError(f"{request.documents[0]} holds only tables, or the run that is being written.")
        self._reader = Reader(request.fields, lambda fault: None)  # the scan reports the faults
        self._parts = plan_parts(self._documents)
        self._cache = Workspace(f"{self._folder.work}/cache")
        self._work = self._cache.at(uuid.uuid4().hex)

    def run(self) -> None:
        self._runner.expect(max(len(self._parts), self._reading.parallel_tasks()))
        sample = self._sample()
        with self._folder.writing() as staged:
            check_schema_edits(self._folder.path, self._request.schema)
            try:
                seal_run(staged, self._label(staged, sample))
            finally:
                steps.load_index.cache_clear()
                files.remove(self._work.path)

    def _sample(self) -> list[Document]:
        """Documents from which to infer the language and the level. Reading them also shows most faults early."""
        spread = self._documents[:: -(-len(self._documents) // _SAMPLE_DOCUMENTS)]
        each = -(-_SAMPLE_DOCUMENTS // len(spread))
        sample = [document for file in spread for document in islice(self._reader.read([file]), each)]
        # With none so far, read on strictly, so that the first fault explains why.
        if not (
            sample := sample or list(islice(Reader(self._request.fields).read(self._documents), _SAMPLE_DOCUMENTS))
        ):
            raise EventmillError(f"There are no documents in {', '.join(self._request.documents)}.")
        return sample

    def _label(self, staged: str, sample: Sequence[Document]) -> Manifest:
        request = self._request
        read = self._reading.run(self._run, self._cache, self._work)
        sources, profiles = read.sources, read.profiles
        plan = self._settle(profiles, sample)
        shared = steps.Shared(self._work, sources, staged, request.fields, request.matcher, request.keep)
        records = steps.load_records(sources)
        check_record_ids(records)

        # What a user's matcher does cannot be fingerprinted, so its scans are never used again.
        scan_key = fingerprint(
            [s.path for s in sources], request.fields, scan_settings(plan), request.matcher and self._work.path
        )
        scans = [
            (part, self._cache.at(fingerprint(scan_key, part.files, part.stripe, part.stripes))) for part in self._parts
        ]
        if reused := sum(work.has("result") for _, work in scans):
            self._progress.say(f"Reusing the scan of {reused} of {len(scans)} parts of the corpus.")
        corpus = self._run(scan_job(shared, scans))
        notes = (
            self._notes
            + read.notes
            + describe_columns(profiles, plan.schema)
            + corpus.faults.check(corpus.documents, "documents")
        )
        notes += check_document_ids(scans, self._reader, records)
        cues = self._fit(plan, records, corpus) if request.settings.strategy == "evidence" else {}
        tally = self._run(label_job(shared, scans))
        counts = self._count(plan, profiles, tally, corpus, self._write_rejects(shared, records, scans, corpus))
        self._cache.keep_only([*sources, *(work for _, work in scans)])
        return Manifest(
            source="generated",
            language=plan.language,
            level=plan.level,
            settings=msgspec.to_builtins(request.settings) | _function_names(request),
            schema=plan.schema,
            inputs={"tables": self._reading.inputs, "documents": self._documents},
            counts=counts,
            importance=score_roles(profiles, plan.schema),
            pseudo_triggers=best_groups(tally.patterns, plan.schema),
            cues=cues,
            notes=notes,
        )

    def _run(self, job: Job[Any, Result]) -> Result:
        return self._runner.run(job, self._work.at(job.name.split()[0]).path)

    def _settle(self, profiles: Profiles, sample: Sequence[Document]) -> Plan:
        settings = self._request.settings
        plan = make_plan(settings, draft_schema(profiles, self._request.schema), profiles, sample)
        check_narrowing(plan.schema, sample)
        # A model that is missing should fail now, not after the scan.
        if "dis" in settings.strategy:
            distance.load_parser(settings.parser, plan.language)
        if settings.verify:
            load_entailment(settings.verify)
        self._progress.say(f"Labelling {plan.language} text at {plan.level} level, by strategy {settings.strategy}.")
        self._work.save("plan", plan)
        return plan

    def _fit(self, plan: Plan, records: pa.Table, corpus: steps.CorpusRead) -> dict[str, list[Cue]]:
        fit = fit_evidence(corpus.observations, plan.schema, records, corpus.documents)
        self._work.save("fit", fit)
        return {name: about.cues for name, about in fit.types.items()}

    def _write_rejects(
        self, shared: steps.Shared, records: pa.Table, scans: Scans, corpus: steps.CorpusRead
    ) -> pa.Table:
        labelled = (self._work.read_table(f"outcomes-{part.number}") for part, _ in scans)
        best = best_outcomes(chain(labelled, (work.read_table("outcomes") for _, work in scans)))
        rejects = rejects_table(records, best, np.frombuffer(corpus.names_found, np.uint8).astype(np.int64))
        if len(rejects) == len(records):
            nearest = "".join(f"\n  {line}" for line in describe_nearest(rejects))
            raise EventmillError(
                f"None of {len(records):,} records labelled any of {corpus.documents:,} documents, so no run was "
                f"written. Nearest to matching:{nearest}"
            )
        holders = [*shared.sources, *(work for _, work in scans)]
        rejects = with_faults(rejects, sorted(fault for work in holders for fault in work.load("faults", list[Fault])))
        Workspace(shared.staged).write_table("rejects", rejects)
        return rejects

    def _count(
        self, plan: Plan, profiles: Profiles, tally: Tally, corpus: steps.CorpusRead, rejects: pa.Table
    ) -> Counts:
        counts, rejected = tally.counts(corpus.documents), Counter(rejects["type"].to_pylist())
        counts.records = {name: profiles[name].records for name in plan.schema.types}
        counts.records_labelled = {name: count - rejected[name] for name, count in counts.records.items()}
        counts.rejects = by_name(Counter(rejects["reason"].to_pylist()))
        return counts


def _function_names(request: Request) -> dict[str, str]:
    functions = {"matcher": request.matcher, "filter": request.keep}
    return {
        name: getattr(function, "__qualname__", type(function).__name__)
        for name, function in functions.items()
        if function
    }
