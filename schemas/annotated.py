"""Annotated corpora: our JSONL, and the format of ChFinAnn (Doc2EDAG and DocEE)."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import accumulate
from typing import Any

import msgspec
from msgspec import Struct

from eventmill.schemas import files, rows
from eventmill.schemas.corpus import SPLIT_NAMES, document_from_row
from eventmill.schemas.documents import Argument, Document, Entity, Event, Mention, Sentence, Span, Split, check_offsets
from eventmill.schemas.errors import EventmillError


def split_in_name(path: str) -> Split | None:
    words = re.findall("[a-z]+", files.name_parts(path)[0].lower())
    return next((SPLIT_NAMES[word] for word in words if word in SPLIT_NAMES), None)


def write_jsonl(documents: Iterable[Document], path: str) -> int:
    """Returns the number of documents written."""
    encoder, count = msgspec.json.Encoder(), 0
    with files.replacing(path) as stream:
        for document in documents:
            stream.write(encoder.encode(document) + b"\n")
            count += 1
    return count


def read_jsonl(path: str) -> Iterator[Document]:
    with files.open_binary(path) as stream:
        for line, row in rows.json_rows(stream, path):
            plain = document_from_row(row, path, line)
            if "events" not in row:
                raise EventmillError(f"{path}:{line}: the document has no `events`. Write [] if it holds none.")
            given = {key: value for key, value in row.items() if value is not None}
            fields = {"id": plain.id, "text": plain.text, "title": plain.title, "split": plain.split}
            try:
                document = msgspec.convert(given | fields, Document, strict=False)
            except msgspec.ValidationError as error:
                raise EventmillError(f"{path}:{line}: {error}. See docs/formats.md.") from None
            check_offsets(document, f"{path}:{line}")
            yield document


class _Announcement(Struct):
    sentences: list[str]
    ann_mspan2dranges: dict[str, list[tuple[int, int, int]]]
    ann_mspan2guess_field: dict[str, str]
    recguid_eventname_eventdict_list: list[tuple[Any, str, dict[str, str | None]]]


def read_chfinann(path: str) -> Iterator[Document]:
    """Sentences are joined by line breaks. The format has no offsets for roles, so each takes its first mention."""
    with files.open_binary(path) as stream, files.as_text(stream, path) as text:
        tree = rows.parse_json(text.read(), path)
    try:
        items = msgspec.convert(tree, list[tuple[str, _Announcement]])
    except msgspec.ValidationError as error:
        raise EventmillError(f"{path}: not ChFinAnn's list of [id, document] pairs: {error}.") from None
    for document_id, item in items:
        yield _from_announcement(document_id, item, f"{path}: document {document_id}")


def _from_announcement(document_id: str, item: _Announcement, place: str) -> Document:
    starts = dict(enumerate(accumulate((len(sentence) + 1 for sentence in item.sentences[:-1]), initial=0)))
    try:
        mentions = {
            value: tuple(sorted(Mention(starts[n] + start, starts[n] + end) for n, start, end in ranges))
            for value, ranges in item.ann_mspan2dranges.items()
            if ranges
        }
        events = [
            Event(
                event_type,
                tuple(
                    Argument(mentions[value][0].start, mentions[value][0].end, role, value, mentions[value])
                    for role, value in cells.items()
                    if value
                ),
                record_id=f"{document_id}#{number}",
            )
            for number, event_type, cells in item.recguid_eventname_eventdict_list
        ]
        entities = [Entity(item.ann_mspan2guess_field[value], spans) for value, spans in mentions.items()]
    except KeyError as error:
        raise EventmillError(f"{place}: {error} is not among its sentences or annotated spans. Add it.") from None
    spans = [Span(starts[n], starts[n] + len(sentence)) for n, sentence in enumerate(item.sentences) if sentence]
    filled = [argument for event in events for argument in event.arguments]
    sentences = tuple(
        Sentence(s.start, s.end, "positive" if any(map(s.contains, filled)) else "negative") for s in spans
    )
    document = Document(
        document_id, "\n".join(item.sentences), events=tuple(events), sentences=sentences, entities=tuple(entities)
    )
    check_offsets(document, place)
    return document


IMPORTERS: dict[str, Callable[[str], Iterator[Document]]] = {"jsonl": read_jsonl, "chfinann": read_chfinann}
EXPORTERS: dict[str, Callable[[Iterable[Document], str], int]] = {"jsonl": write_jsonl}
