"""Reading raw documents, and cutting a corpus into parts that workers read on their own."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import IO, Any

from msgspec import Struct

from eventmill.schemas import files, rows
from eventmill.schemas.documents import Document, Split
from eventmill.schemas.errors import EventmillError
from eventmill.schemas.files import InputFile

_TEXT_FORMATS = ("txt", "text", "md")
_HTML_FORMATS = ("html", "htm", "xhtml")
DOCUMENT_FORMATS = (*rows.JSON_FORMATS, "parquet", *_TEXT_FORMATS, *_HTML_FORMATS, *files.ARCHIVES)
SPLIT_NAMES: dict[str, Split] = {
    "train": "train",
    "training": "train",
    "dev": "dev",
    "valid": "dev",
    "val": "dev",
    "validation": "dev",
    "test": "test",
}
PART_BYTES = 8 << 20
_FIELDS = ("id", "text", "title", "split")


class Part(Struct, frozen=True):
    """Whole files, or every `stripes`th document of one large file. Parts depend on the input alone."""

    number: int
    files: tuple[InputFile, ...]
    stripe: int = 0
    stripes: int = 1


def text_bytes(file: InputFile) -> int:
    """A guess at the size of a file once it is decompressed."""
    _, suffix, compression = files.name_parts(file.path)
    return file.size * (3 if compression or suffix in ("parquet", "tgz", "zip") else 1)


def plan_parts(inputs: Sequence[InputFile], part_bytes: int = PART_BYTES) -> list[Part]:
    parts: list[Part] = []
    pending: list[InputFile] = []
    pending_bytes = 0
    for file in inputs:
        size = text_bytes(file)
        if size > 1.5 * part_bytes and files.format_of(file.path) not in _TEXT_FORMATS + _HTML_FORMATS:
            # Every stripe reads the whole file, so there are few where that means decompressing it.
            stripes = min(round(size / part_bytes), 64 if size == file.size else 8)
            parts += [Part(len(parts) + stripe, (file,), stripe, stripes) for stripe in range(stripes)]
            continue
        pending.append(file)
        pending_bytes += size
        if pending_bytes >= part_bytes:
            parts.append(Part(len(parts), tuple(pending)))
            pending, pending_bytes = [], 0
    return [*parts, Part(len(parts), tuple(pending))] if pending else parts


def read_part(part: Part) -> Iterator[Document]:
    """Only the id, text, title and split are read: labels in the file never reach the caller."""
    for file in part.files:
        if files.format_of(file.path) in files.ARCHIVES:
            for name, stream in islice(files.members(file.path), part.stripe, None, part.stripes):
                yield from _read_stream(stream, name, rows.every)
        else:
            with files.open_binary(file.path) as stream:
                yield from _read_stream(stream, file.path, lambda line: line % part.stripes == part.stripe)


def read_documents(inputs: Sequence[InputFile]) -> Iterator[Document]:
    return read_part(Part(0, tuple(inputs)))


def _read_stream(stream: IO[bytes], name: str, wanted: rows.Wanted) -> Iterator[Document]:
    stem, suffix, _ = files.name_parts(name)
    if suffix in rows.JSON_FORMATS or suffix == "parquet":
        found = (
            rows.parquet_rows(stream, name, wanted, _FIELDS)
            if suffix == "parquet"
            else rows.json_rows(stream, name, wanted)
        )
        for line, row in found:
            yield document_from_row(row, name, line)
    elif suffix in _TEXT_FORMATS:
        with files.as_text(stream, name) as text:
            yield Document(stem, text.read())
    elif suffix in _HTML_FORMATS:
        from eventmill.schemas.html_text import read_html

        with files.as_text(stream, name) as text:
            title, body = read_html(text.read())
        yield Document(stem, body, title)
    else:
        raise EventmillError(f"{name}: not a document format that is read in an archive. Take it out, or unpack.")


def document_from_row(row: dict[str, Any], name: str, line: int) -> Document:
    fields = {key.strip().lower(): value for key, value in row.items()}
    text, given_id, title, split = fields.get("text"), fields.get("id"), fields.get("title"), fields.get("split")
    if not isinstance(text, str):
        raise EventmillError(f"{name}:{line}: a document needs `text`, a string. Its fields are: {', '.join(row)}.")
    known_split = SPLIT_NAMES.get(str(split).strip().lower()) if split else None
    if split and not known_split:
        raise EventmillError(f"{name}:{line}: split {split!r} is not train, dev or test. Correct it or leave it out.")
    document_id = f"{files.name_parts(name)[0]}-{line}" if given_id in (None, "") else str(given_id).strip()
    return Document(document_id, text, str(title) if title else None, known_split)
