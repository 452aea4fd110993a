"""Cutting input files into parts that workers read on their own. Parts depend on the input alone."""

from collections.abc import Sequence

from msgspec import Struct

from eventmill.schemas import files
from eventmill.schemas.files import InputFile

PART_BYTES = 8 << 20
_ONE_DOCUMENT = ("txt", "text", "md", "html", "htm", "xhtml", "pdf")


class Part(Struct, frozen=True):
    """Whole files, or every `stripes`th line or document of one large file."""

    number: int
    files: tuple[InputFile, ...]
    stripe: int = 0
    stripes: int = 1

    def holds(self, line: int) -> bool:
        return line % self.stripes == self.stripe


def text_bytes(file: InputFile) -> int:
    """A guess at the size of a file once it is decompressed."""
    _, suffix, compression = files.name_parts(file.path)
    return file.size * (3 if compression or suffix in ("parquet", "tgz", "zip") else 1)


def plan_parts(inputs: Sequence[InputFile], part_bytes: int | None = None) -> list[Part]:
    # A small corpus has smaller parts, so that it too keeps a few cores busy.
    part_bytes = part_bytes or (PART_BYTES if sum(map(text_bytes, inputs)) > 3 * PART_BYTES else PART_BYTES // 6)
    parts: list[Part] = []
    pending: list[InputFile] = []
    pending_bytes = 0
    for file in inputs:
        size = text_bytes(file)
        if size > 1.5 * part_bytes and files.format_of(file.path) not in _ONE_DOCUMENT:
            # Every stripe reads the whole file, so there are few where that means decompressing it.
            stripes = min(2 * round(size / part_bytes / 2), 64 if size == file.size else 8)
            parts += [Part(len(parts) + stripe, (file,), stripe, stripes) for stripe in range(stripes)]
            continue
        pending.append(file)
        pending_bytes += size
        if pending_bytes >= part_bytes:
            parts.append(Part(len(parts), tuple(pending)))
            pending, pending_bytes = [], 0
    return [*parts, Part(len(parts), tuple(pending))] if pending else parts
