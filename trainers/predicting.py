"""Running a model over documents."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, islice
from typing import Any

import torch

from eventmill.schemas.documents import Document, Event
from eventmill.trainers.extractor import Extractor
from eventmill.trainers.hardware import mixed_precision

_DOCUMENTS_AT_ONCE = 512
_CPU_SHARE = 32  # documents that one thread takes at a time
_MOST_THREADS = 4  # more would only wait for the interpreter lock


def with_predictions(
    extractor: Extractor[Any], documents: Iterable[Document]
) -> Iterator[tuple[Document, list[Event]]]:
    extractor.eval()
    device, remaining = next(extractor.parameters()).device, iter(documents)
    while chunk := list(islice(remaining, _DOCUMENTS_AT_ONCE)):
        texts = [document.text for document in chunk]
        with mixed_precision(device):
            events = _in_threads(extractor, texts) if device.type == "cpu" else extractor.extract(texts)
        yield from zip(chunk, events, strict=True)


def _in_threads(extractor: Extractor[Any], texts: Sequence[str]) -> list[list[Event]]:
    """The steps of an LSTM or a CRF are too small to share between cores, so each core takes documents of its own."""
    if len(texts) <= _CPU_SHARE:
        return extractor.extract(texts)
    cores = torch.get_num_threads()
    threads = min(cores, _MOST_THREADS)
    shares = (texts[start : start + _CPU_SHARE] for start in range(0, len(texts), _CPU_SHARE))
    pool = ThreadPoolExecutor(threads, initializer=torch.set_num_threads, initargs=(cores // threads,))
    try:
        return list(chain.from_iterable(pool.map(extractor.extract, shares)))
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(cores)
