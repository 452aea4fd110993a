"""Mergeable counts over labelled documents: what the manifest reports, and what pseudo triggers are scored from."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from msgspec import Struct

from eventmill.labelers.pseudo_triggers import Pattern, count_patterns
from eventmill.schemas.documents import Document, Split
from eventmill.schemas.runs import Counts, by_name


class Tally(Struct):
    documents: dict[Split, int] = {}
    events: dict[str, int] = {}
    sentences: dict[str, int] = {}
    patterns: dict[Pattern, int] = {}  # of the train split alone

    def count(self, documents: Iterable[Document]) -> Iterator[Document]:
        """Pass documents on, counting them."""
        for document in documents:
            assert document.split
            _add(self.documents, {document.split: 1})
            _add(self.events, Counter(event.type for event in document.events))
            _add(self.sentences, Counter(sentence.label for sentence in document.sentences))
            if document.split == "train":
                _add(self.patterns, count_patterns(document.events))
            yield document

    def counts(self, documents_read: int) -> Counts:
        return Counts(documents_read, by_name(self.documents), by_name(self.events), by_name(self.sentences))


def merge_tallies(tallies: Iterable[Tally]) -> Tally:
    total = Tally()
    for tally in tallies:
        for name in Tally.__struct_fields__:
            _add(getattr(total, name), getattr(tally, name))
    return total


def _add(total: dict[Any, int], counts: Mapping[Any, int]) -> None:
    for key, count in counts.items():
        total[key] = total.get(key, 0) + count
