"""What a finished run leaves in `RUN/.work`, so that one more document can be judged exactly as its own were."""

from collections.abc import Iterator, Sequence

import pyarrow as pa
import pyarrow.compute as pc
from msgspec import Struct

from eventmill.labelers.candidates import Scanned
from eventmill.labelers.evidence.fitting import Fit
from eventmill.labelers.plan import Matcher, Plan
from eventmill.labelers.scanning import Scanner
from eventmill.pipelines.indexing import IndexFiles
from eventmill.pipelines.reading import Piece
from eventmill.pipelines.workspace import Workspace, code_version
from eventmill.schemas import files
from eventmill.schemas.corpus import Fields, Reader
from eventmill.schemas.documents import Document
from eventmill.schemas.errors import EventmillError
from eventmill.schemas.files import InputFile
from eventmill.schemas.runs import run_folder

_LATEST = "latest"


class Latest(Struct):
    """Folders go by their names in the cache, so that a run can be moved."""

    work: str
    fields: Fields
    index: tuple[str, int]
    pieces: list[tuple[str, int]]
    scans: list[tuple[str, tuple[InputFile, ...]]]


def cache_of(run: str) -> Workspace:
    return Workspace(f"{run_folder(run).work}/cache")


def save_latest(cache: Workspace, latest: Latest) -> Workspace:
    """The file is named for the version of the code, since no other can read what it points to."""
    files.remove(cache.at(_LATEST).path)
    cache.at(_LATEST).save(code_version()[:20], latest)
    return cache.at(_LATEST)


class Reopened:
    def __init__(self, run: str) -> None:
        self._cache = cache = cache_of(run)
        if not cache.at(_LATEST).has(code_version()[:20]):
            raise EventmillError(f"{run} lacks the work files that this version of `label` leaves. Label it again.")
        self._latest = latest = cache.at(_LATEST).load(code_version()[:20], Latest)
        work = cache.at(latest.work)
        self.fields, self.plan = latest.fields, work.load("plan", Plan)
        self.fit = work.load("fit", Fit) if work.has("fit") else None
        self.index = IndexFiles(cache.at(latest.index[0]), latest.index[1]).open(self.plan.schema)

    def scanner(self, matcher: Matcher | None = None) -> Scanner:
        return Scanner(self.plan, self.index, matcher)

    def scan(self, documents: Sequence[Document]) -> list[Scanned]:
        return self.scanner().scan(documents)

    def record_tables(self) -> Iterator[pa.Table]:
        """The records in the order of their numbers, some at a time."""
        return (Piece(self._cache.at(name), number).read_records() for name, number in self._latest.pieces)

    def find(self, document_id: str) -> Document | None:
        """A document of the corpus, read again from its file."""
        for name, inputs in self._latest.scans:
            if pc.index(self._cache.at(name).read_table("ids")["id"], document_id).as_py() >= 0:
                documents = Reader(self.fields, lambda fault: None).read(inputs)
                return next((document for document in documents if document.id == document_id), None)
        return None
