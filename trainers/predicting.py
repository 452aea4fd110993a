"""Running a model over documents."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from eventmill.schemas.documents import Document, Event
from eventmill.trainers.extractor import Extractor
from eventmill.trainers.hardware import mixed_precision

_DOCUMENTS_AT_ONCE = 256


def with_predictions(
    extractor: Extractor[Any], documents: Iterable[Document]
) -> Iterator[tuple[Document, list[Event]]]:
    extractor.eval()
    device, remaining = next(extractor.parameters()).device, iter(documents)
    while chunk := list(islice(remaining, _DOCUMENTS_AT_ONCE)):
        with mixed_precision(device):
            events = extractor.extract([document.text for document in chunk])
        yield from zip(chunk, events, strict=True)
