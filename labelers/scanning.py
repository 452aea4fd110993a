"""The one pass over the corpus: find names, look up their records, verify the other values and keep candidates."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from msgspec.structs import replace

from eventmill.labelers import coreference
from eventmill.labelers.candidates import Scanned
from eventmill.labelers.document_scan import DocumentScan
from eventmill.labelers.folding import Offsets, fold_together
from eventmill.labelers.index import Hits, RecordIndex
from eventmill.labelers.matching import DocumentMatcher
from eventmill.labelers.outcomes import Outcomes
from eventmill.labelers.plan import Matcher, Plan
from eventmill.labelers.suggesting import NO_NAME
from eventmill.schemas.documents import Document, split_of, stable_hash

_BATCH_CHARACTERS = 1 << 19  # small enough for the folding arrays to stay near the cache
_NEAR_MISS_SUPPLY = 2  # near misses kept for each candidate sentence, before the negative ratio thins them


def batches(documents: Iterable[Document]) -> Iterator[list[Document]]:
    batch: list[Document] = []
    size = 0
    for document in documents:
        batch.append(document)
        size += len(document.text) + 50
        if size >= _BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _near_miss_supply(plan: Plan) -> float:
    return max(_NEAR_MISS_SUPPLY, plan.settings.negative_ratio)


def scan_settings(plan: Plan) -> tuple[object, ...]:
    """The parts of a plan that a scan depends on. With these unchanged, an earlier scan still holds."""
    types = {name: (about.roles, about.min_roles, about.narrow) for name, about in plan.schema.types.items()}
    return plan.settings.strategy, plan.level, plan.key_roles, types, _near_miss_supply(plan)


class Scanner:
    """Scans batches of documents, and keeps count of the names seen and of how near each record came."""

    def __init__(self, plan: Plan, index: RecordIndex, own_matcher: Matcher | None = None) -> None:
        self._plan, self._index, self._own_matcher = plan, index, own_matcher
        self.outcomes = Outcomes()
        self.seen = np.zeros(index.name_count, dtype=bool)
        self.train_frequency = np.zeros(index.name_count, dtype=np.int32)  # train documents that hold each name
        self.train_documents = 0

    def scan(self, documents: Sequence[Document]) -> list[Scanned]:
        index = self._index
        documents = [replace(document, split=split_of(document)) for document in documents]
        hits = index.scan(fold_together([document.text for document in documents]))
        subjects = self._subjects(documents)
        titled = np.flatnonzero(subjects != NO_NAME)
        width = max(1, index.name_count)
        pairs = np.concatenate([hits.texts * width + hits.names, titled * width + subjects[titled]])
        texts, names = np.divmod(np.unique(pairs), width)
        self._count(documents, texts, names)

        suggested: defaultdict[int, list[int]] = defaultdict(list)
        for text, record in zip(*(array.tolist() for array in index.suggest(texts, names)), strict=True):
            suggested[text].append(record)
        bounds = np.searchsorted(hits.texts, np.arange(len(documents) + 1)).tolist()
        rows = np.stack([hits.names, hits.spellings, hits.starts, hits.ends], axis=1)

        def reader(number: int) -> DocumentScan:
            matcher = DocumentMatcher(
                documents[number], rows[bounds[number] : bounds[number + 1]].tolist(), index, self._own_matcher
            )
            return DocumentScan(self._plan, documents[number], matcher, int(subjects[number]), self.outcomes)

        kept: dict[int, Scanned] = {}
        for number, document in enumerate(documents):
            records = [*index.tied_to.get(document.id, ()), *suggested.get(number, ())]
            if records or index.by_figure:
                scan = reader(number)
                if candidates := scan.verify(map(index.record, sorted({*records, *scan.records_by_figure(index)}))):
                    kept[number] = scan.result(candidates)
        if self._plan.level == "sentence":
            for number in self._near_miss_documents(documents, hits, kept):
                if (scan := reader(number)).names:
                    kept[number] = scan.result([])
        return [kept[number] for number in sorted(kept)]

    def _subjects(self, documents: Sequence[Document]) -> Offsets:
        """The name, if it is one of the records', that each document's title gives as its subject."""
        if self._plan.settings.strategy != "evidence" or not any(document.title for document in documents):
            return np.full(len(documents), NO_NAME)
        titles = fold_together([coreference.subject_name(document.title) for document in documents]).pieces()
        return np.array([self._index.name_of.get(title, NO_NAME) for title in titles])

    def _count(self, documents: Sequence[Document], texts: Offsets, names: Offsets) -> None:
        in_train = np.array([document.split == "train" for document in documents])
        self.seen[names] = True
        np.add.at(self.train_frequency, names[in_train[texts]], 1)
        self.train_documents += int(in_train.sum())

    def _near_miss_documents(
        self, documents: Sequence[Document], hits: Hits, kept: dict[int, Scanned]
    ) -> Iterator[int]:
        """Documents with a name and no candidate. In a large corpus that is most of them, so a sample is enough."""
        ratio = _near_miss_supply(self._plan)
        wanted = ratio * max(16, sum(len(candidate.places) for each in kept.values() for candidate in each.candidates))
        wanted -= sum(len(each.near_misses) for each in kept.values())
        if wanted <= 0:
            return
        for number in sorted(set(hits.texts.tolist()) - kept.keys(), key=lambda n: stable_hash(documents[n].id)):
            yield number
            wanted -= len(kept[number].near_misses) if number in kept else 0
            if wanted <= 0:
                return
