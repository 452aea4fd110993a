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
from eventmill.labelers.drafting import Profiles, draft_schema, merge_profiles
from eventmill.labelers.evidence.fitting import fit_evidence
from eventmill.labelers.evidence.verifying import load_entailment
from eventmill.labelers.importance import score_roles
from eventmill.labelers.inferring import make_plan
from eventmill.labelers.outcomes import best_outcomes, describe_nearest, rejects_table
from eventmill.labelers.plan import Filter, Matcher, Plan, Settings
from eventmill.labelers.pseudo_triggers import best_groups
from eventmill.labelers.scanning import scan_settings
from eventmill.labelers.tally import Tally, merge_tallies
from eventmill.pipelines import steps
from eventmill.pipelines.checks import check_document_ids, check_record_ids
from eventmill.pipelines.jobs import Job, Result
from eventmill.pipelines.runners import Runner
from eventmill.pipelines.workspace import Workspace, fingerprint
from eventmill.schemas import files
from eventmill.schemas.corpus import DOCUMENT_FORMATS, Part, plan_parts, read_documents
from eventmill.schemas.documents import Document
from eventmill.schemas.errors import EventmillError
from eventmill.schemas.event_schema import Schema
from eventmill.schemas.files import InputFile
from eventmill.schemas.progress import Progress
from eventmill.schemas.runs import Counts, Cue, Manifest, by_name, run_folder, seal_run
from eventmill.schemas.tables import TABLE_FORMATS, group_sources

Scans = list[tuple[Part, Workspace]]
_SAMPLE_DOCUMENTS = 60


@dataclass(frozen=True, slots=True)
class Request:
    tables: Sequence[str]
    documents: Sequence[str]
    out: str
    schema: Schema
    settings: Settings
    matcher: Matcher | None = None
    keep: Filter | None = None


def read_job(sources: Sequence[tuple[int, tuple[str, ...], Workspace]]) -> Job[Any, steps.TablesRead]:
    return Job("Read tables", sources, steps.read_source, steps.merge_tables_read, steps.TablesRead)


def scan_job(shared: steps.Shared, scans: Scans) -> Job[Any, steps.CorpusRead]:
    return Job("Scan documents", scans, partial(steps.scan_part, shared), steps.merge_corpus_read, steps.CorpusRead)


def label_job(shared: steps.Shared, scans: Scans) -> Job[Any, Tally]:
    return Job("Write labels", scans, partial(steps.label_part, shared), merge_tallies, Tally)


def build_graphs(request: Request, runner: Runner) -> list[str]:
    """A dry run: have the runner build and check each job's graph, touching no storage. Returns the jobs' names."""
    folder = run_folder(request.out)
    work = Workspace(folder.work)
    shared, scans = steps.Shared(work, (work,), folder.staged, request.matcher, request.keep), [(Part(0, ()), work)]
    jobs: list[Job[Any, Any]] = [
        read_job([(0, tuple(request.tables), work)]),
        scan_job(shared, scans),
        label_job(shared, scans),
    ]
    for job in jobs:
        runner.submit(job, folder.work)
    return [job.name for job in jobs]


class Labelling:
    def __init__(self, request: Request, runner: Runner, progress: Progress) -> None:
        self._request, self._runner, self._progress = request, runner, progress
        runner.check_reachable([*request.tables, *request.documents, request.out])
        self._tables, other_tables = files.find_files(request.tables, TABLE_FORMATS)
        self._documents, other_documents = files.find_files(request.documents, DOCUMENT_FORMATS)
        self._aliases = [files.describe(request.schema.aliases)] if request.schema.aliases else []
        read = {file.path for file in self._tables + self._documents}
        self._notes = files.describe_skipped({*other_tables, *other_documents} - read)
        self._tables = [file for file in self._tables if file not in self._aliases]
        self._parts = plan_parts(self._documents)
        self._folder = run_folder(request.out)
        self._cache = Workspace(f"{self._folder.work}/cache")
        self._work = self._cache.at(uuid.uuid4().hex)

    def run(self) -> None:
        self._runner.expect(len(self._parts))
        sample = self._sample()
        with self._folder.writing() as staged:
            try:
                seal_run(staged, self._label(staged, sample))
            finally:
                steps.load_index.cache_clear()
                files.remove(self._work.path)

    def _sample(self) -> list[Document]:
        """Documents from which to infer the language and the level. Reading them also shows most faults early."""
        spread = self._documents[:: -(-len(self._documents) // _SAMPLE_DOCUMENTS)]
        each = -(-_SAMPLE_DOCUMENTS // len(spread))
        sample = [document for file in spread for document in islice(read_documents([file]), each)]
        if not (sample := sample or list(islice(read_documents(self._documents), _SAMPLE_DOCUMENTS))):
            raise EventmillError(f"There are no documents in {', '.join(self._request.documents)}.")
        return sample

    def _label(self, staged: str, sample: Sequence[Document]) -> Manifest:
        request = self._request
        sources, profiles = self._read_tables()
        plan = self._settle(profiles, sample)
        shared = steps.Shared(self._work, sources, staged, request.matcher, request.keep)
        records = shared.records()
        check_record_ids(records)

        # What a user's matcher does cannot be fingerprinted, so its scans are never used again.
        inputs = self._tables, self._aliases, scan_settings(plan), self._work.path if request.matcher else None
        scan_key = fingerprint(*inputs)
        scans = [
            (part, self._cache.at(fingerprint(scan_key, part.files, part.stripe, part.stripes))) for part in self._parts
        ]
        if reused := sum(work.has("result") for _, work in scans):
            self._progress.say(f"Reusing the scan of {reused} of {len(scans)} parts of the corpus.")
        corpus = self._run(scan_job(shared, scans))
        check_document_ids(scans)
        cues = self._fit(plan, records, corpus) if request.settings.strategy == "evidence" else {}
        tally = self._run(label_job(shared, scans))
        counts = self._count(plan, profiles, tally, corpus, self._write_rejects(staged, records, scans, corpus))
        self._cache.keep_only([*sources, *(work for _, work in scans)])
        return Manifest(
            source="generated",
            language=plan.language,
            level=plan.level,
            settings=msgspec.to_builtins(request.settings) | _function_names(request),
            schema=plan.schema,
            inputs={"tables": self._tables + self._aliases, "documents": self._documents},
            counts=counts,
            importance=score_roles(profiles, plan.schema),
            pseudo_triggers=best_groups(tally.patterns, plan.schema),
            cues=cues,
            notes=self._notes,
        )

    def _run(self, job: Job[Any, Result]) -> Result:
        return self._runner.run(job, self._work.at(job.name.split()[0]).path)

    def _read_tables(self) -> tuple[tuple[Workspace, ...], Profiles]:
        by_path: dict[str, InputFile] = {file.path: file for file in self._tables}
        groups = enumerate(group_sources(list(by_path)))
        tasks = [
            (number, paths, self._cache.at(fingerprint([by_path[path] for path in paths]))) for number, paths in groups
        ]
        read = self._run(read_job(tasks))
        if not (profiles := merge_profiles(read.profiles[number] for number in sorted(read.profiles))):
            raise EventmillError(" ".join(read.notes) or "There is no table of records beside the alias table.")
        self._notes += read.notes
        return tuple(work for _, _, work in tasks), profiles

    def _settle(self, profiles: Profiles, sample: Sequence[Document]) -> Plan:
        settings = self._request.settings
        plan = make_plan(settings, draft_schema(profiles, self._request.schema), profiles, sample)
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

    def _write_rejects(self, staged: str, records: pa.Table, scans: Scans, corpus: steps.CorpusRead) -> pa.Table:
        labelled = (self._work.read_table(f"outcomes-{part.number}") for part, _ in scans)
        best = best_outcomes(chain(labelled, (work.read_table("outcomes") for _, work in scans)))
        rejects = rejects_table(records, best, np.frombuffer(corpus.names_found, np.uint8).astype(np.int64))
        if len(rejects) == len(records):
            nearest = "".join(f"\n  {line}" for line in describe_nearest(rejects))
            raise EventmillError(
                f"None of {len(records):,} records labelled any of {corpus.documents:,} documents, so no run was "
                f"written. Nearest to matching:{nearest}"
            )
        Workspace(staged).write_table("rejects", rejects)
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
