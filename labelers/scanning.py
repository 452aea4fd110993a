"""The one pass over the corpus: find names, look up their records, verify the other values and keep candidates."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

import numpy as np
from msgspec.structs import replace

from eventmill.labelers import coreference
from eventmill.labelers.candidates import Candidate, Match, Reason, Scanned, directness
from eventmill.labelers.dates import Date
from eventmill.labelers.folding import Offsets, fold_together
from eventmill.labelers.index import Hits, Record, RecordIndex, Value
from eventmill.labelers.matching import DocumentMatcher, outermost
from eventmill.labelers.narrowing import allows
from eventmill.labelers.outcomes import Outcomes
from eventmill.labelers.paper_rules import shortfall
from eventmill.labelers.plan import Matcher, Plan
from eventmill.labelers.segmenting import keep_whole, split_sentences
from eventmill.labelers.suggesting import NO_NAME
from eventmill.schemas.documents import Document, Mention, Span, split_of, stable_hash

_BATCH_CHARACTERS = 1 << 19  # small enough for the folding arrays to stay near the cache
_NEIGHBOURS = (-1, 1, -2, 2)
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

        def reader(number: int) -> _DocumentScan:
            matcher = DocumentMatcher(
                documents[number], rows[bounds[number] : bounds[number + 1]].tolist(), index, self._own_matcher
            )
            return _DocumentScan(self._plan, documents[number], matcher, int(subjects[number]), self.outcomes)

        kept: dict[int, Scanned] = {}
        for number, document in enumerate(documents):
            records = [*index.tied_to.get(document.id, ()), *suggested.get(number, ())]
            if records or index.by_figure:
                scan = reader(number)
                if candidates := scan.verify(map(index.record, sorted({*records, *scan.records_by_figure(index)}))):
                    kept[number] = scan.result(candidates)
        if self._plan.level == "sentence":
            for number in self._near_miss_documents(documents, hits, kept):
                if (scanned := reader(number).result([])).near_misses:
                    kept[number] = scanned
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


class _DocumentScan:
    def __init__(self, plan: Plan, document: Document, matcher: DocumentMatcher, subject: int, outcomes: Outcomes):
        self._plan, self._document, self._matcher = plan, document, matcher
        self._subject, self._outcomes = subject, outcomes
        self._by_evidence = plan.settings.strategy == "evidence"
        self._widened: dict[object, tuple[Mention, ...]] = {}

    @cached_property
    def _sentences(self) -> list[Span]:
        """A name with a full stop in it (`Mamma Mia! Here We Go Again`) does not end its sentence."""
        return keep_whole(split_sentences(self._document.text), self._matcher.punctuated_names())

    @cached_property
    def _sentence_starts(self) -> list[int]:
        return [sentence.start for sentence in self._sentences]

    def _sentence_of(self, span: Span) -> Span:
        return self._sentences[max(0, bisect_right(self._sentence_starts, span.start) - 1)]

    def records_by_figure(self, index: RecordIndex) -> list[int]:
        if not index.by_figure:
            return []
        keys = {number.value for number in self._matcher.numbers} | {each.date.year for each in self._matcher.dates}
        return [record for key in keys for record in index.by_figure.get(key, ())]

    def verify(self, records: Iterable[Record]) -> list[Candidate]:
        allowed = (record for record in records if not record.scope or self._is_in_scope(record))
        return [candidate for record in allowed if (candidate := self._verify(record))]

    def _is_in_scope(self, record: Record) -> bool:
        rules = self._plan.schema.types[record.type].narrow
        if allows(rules, record.scope or (), self._document):
            return True
        self._outcomes.note(
            Candidate(record.number, record.type, record.id, record.tied, ()),
            self._document.id,
            [],
            Reason.OUT_OF_SCOPE,
        )
        return False

    def _verify(self, record: Record) -> Candidate | None:
        found = [self._matcher.find(value) for value in record.values]
        if self._by_evidence:
            # Near spellings are trusted only where the rest of the record has already picked this document out.
            anchored = record.tied or sum(map(bool, found)) >= max(2, len(found) / 2)
            rarest = min(filter(None, found), key=len, default=None)
            anchor = (rarest[0].start if rarest else 0) if anchored else None
            found = [self._widen(value, each, anchor) for value, each in zip(record.values, found, strict=True)]
        roles = self._plan.schema.types[record.type].roles
        matches = tuple(
            Match(
                v.role,
                roles[v.role].kind or "name",
                v.text,
                v.name,
                v.parsed if isinstance(v.parsed, Date) else None,
                each,
            )
            for v, each in zip(record.values, found, strict=True)
        )
        candidate = Candidate(record.number, record.type, record.id, record.tied, matches)
        places, nearest, reason = [], list[Match](), Reason.VALUES_MISSING
        for place, present in self._places(candidate).items():
            if not (lack := self._shortfall(candidate, present)):
                places.append(place)
            elif len(present) > len(nearest):
                nearest, reason = present, lack
        if places:
            return replace(candidate, places=tuple(sorted(places)))
        self._outcomes.note(candidate, self._document.id, nearest, reason)
        return None

    def _widen(self, value: Value, mentions: tuple[Mention, ...], anchor: int | None) -> tuple[Mention, ...]:
        if value.name == NO_NAME:
            return mentions
        if anchor is not None and not mentions:
            mentions = self._matcher.find_similar(value, anchor)
        if (widened := self._widened.get(key := (value.name, mentions[:1], len(mentions)))) is None:
            text = self._document.text
            references = coreference.short_names(mentions, text)
            if value.name == self._subject and self._document.title:
                references += coreference.subject_mentions(self._document.title, text)
            widened = self._widened[key] = tuple(outermost([*mentions, *references])) if references else mentions
        return widened

    def _places(self, candidate: Candidate) -> dict[Span, list[Match]]:
        """The values that are present, in the document or in each sentence that has any."""
        matches = candidate.matches
        if self._plan.level == "document":
            return {Span(0, len(self._document.text)): [match for match in matches if match.mentions]}
        places: defaultdict[Span, list[Match]] = defaultdict(list)
        for match in matches:
            for sentence in {self._sentence_of(mention): None for mention in match.mentions}:
                places[sentence].append(match)
        subject = next((match for match in matches if match.name == self._subject != NO_NAME), None)
        if not subject:
            return places
        for sentence, present in list(places.items()):
            kinds = {match.kind for match in present}
            is_telling = "name" in kinds and (candidate.tied or len(kinds) > 1)
            if is_telling and subject not in present and (wider := self._with_subject(sentence, subject)):
                places[wider] = [*places.pop(sentence), subject]
        return places

    def _with_subject(self, sentence: Span, subject: Match) -> Span | None:
        """In "The club was relegated. In 2011, Ann Lee became manager." the subject is understood from next door."""
        at = bisect_right(self._sentence_starts, sentence.start) - 1
        for other in (self._sentences[at + step] for step in _NEIGHBOURS if 0 <= at + step < len(self._sentences)):
            both = Span(min(other.start, sentence.start), max(other.end, sentence.end))
            if subject.within(other) and "\n" not in self._document.text[both.start : both.end]:
                return both
        return None

    def _shortfall(self, candidate: Candidate, present: list[Match]) -> Reason | None:
        if not self._by_evidence:
            return shortfall(self._plan, candidate, {match.role for match in present})
        if self._plan.level == "document":
            if candidate.tied:
                return None if present else Reason.VALUES_MISSING
            direct = sum(
                any(directness(mention) == 0 or mention.matcher == "rounded" for mention in match.mentions)
                for match in present
            )
            enough = len(present) >= 2 and direct >= len(candidate.matches) / 2
        else:
            enough = len(present) >= 2
        return shortfall(self._plan, candidate, {m.role for m in present}) if enough else Reason.VALUES_MISSING

    def result(self, candidates: list[Candidate]) -> Scanned:
        names = self._matcher.proper_names()
        near_misses: list[Span] = []
        if self._plan.level == "sentence":
            places = {place for candidate in candidates for place in candidate.places}
            near_misses = sorted({self._sentence_of(name) for name in names} - places)
        amounts = [Span(number.start, number.end) for number in self._matcher.figures if not number.bare]
        return Scanned(self._document, self._sentences, candidates, near_misses, names, self._matcher.dates, amounts)
