"""Rows of JSON, Parquet and delimited files, each with its line number. Tables and documents share these."""

import csv
import io
import re
from collections.abc import Callable, Collection, Iterator
from decimal import Decimal
from itertools import chain, islice
from typing import IO, Any

import msgspec
import pyarrow as pa
import pyarrow.parquet as pq

from eventmill.schemas import files
from eventmill.schemas.errors import EventmillError

JSON_FORMATS = ("jsonl", "ndjson", "json")
DELIMITED_FORMATS = ("csv", "tsv")
Row = tuple[int, dict[str, Any]]
Wanted = Callable[[int], bool]

_SEPARATORS = ",\t;|"
_HEAD_ROWS = 50
_decode_json = msgspec.json.Decoder(float_hook=Decimal).decode


def every(_: int) -> bool:
    return True


def parse_json(text: str, place: str) -> Any:
    try:
        return _decode_json(text)
    except (msgspec.DecodeError, RecursionError) as error:
        raise EventmillError(f"{place}: not valid JSON ({error}): {text.strip()[:60]!r}.") from None


def json_rows(stream: IO[bytes], name: str, wanted: Wanted = every) -> Iterator[Row]:
    """One object a line, or one array of objects. Lines that are not `wanted` are not parsed."""
    with files.as_text(stream, name) as text:
        first = text.readline()
        if first.lstrip().startswith("[") or first.strip() == "{":
            whole = parse_json(first + text.read(), name)
            items: Iterator[tuple[int, Any]] = enumerate(whole if isinstance(whole, list) else [whole], 1)
        else:
            lines = enumerate(chain([first], text), 1)
            items = ((n, parse_json(line, f"{name}:{n}")) for n, line in lines if wanted(n) and line.strip())
        for number, item in items:
            if not isinstance(item, dict):
                raise EventmillError(f"{name}:{number}: expected a JSON object, but found {str(item)[:60]!r}.")
            if wanted(number):
                yield number, item


def parquet_rows(
    stream: IO[bytes], name: str, wanted: Wanted = every, columns: Collection[str] | None = None
) -> Iterator[Row]:
    try:
        parquet = pq.ParquetFile(stream)
        names = [
            column
            for column in parquet.schema_arrow.names
            if not column.startswith("__index_level_") and (columns is None or column.lower() in columns)
        ]
        before = 0
        for batch in parquet.iter_batches(1024, columns=names, use_threads=False):
            if kept := [offset for offset in range(len(batch)) if wanted(before + offset + 1)]:
                rows = _decimal_floats(batch.take(kept)).to_pylist()
                yield from zip((before + offset + 1 for offset in kept), rows, strict=True)
            before += len(batch)
    except pa.ArrowException as error:
        raise EventmillError(f"{name}: not a readable Parquet file ({error}).") from None


def _decimal_floats(batch: pa.RecordBatch) -> pa.RecordBatch:
    """A 32-bit 0.0499 would widen to 0.049899999..., so floats go by way of their shortest text."""
    for index, column in enumerate(batch.columns):
        if pa.types.is_float32(column.type):
            batch = batch.set_column(index, batch.schema.names[index], column.cast(pa.string()).cast(pa.float64()))
    return batch


def delimited_lines(stream: IO[bytes], name: str) -> Iterator[tuple[int, list[str]]]:
    """The rows that hold anything, cells stripped, under whichever separator gives the most even table."""
    with files.as_text(stream, name) as text:
        head = list(islice(text, _HEAD_ROWS))
        if head and (hint := re.fullmatch(r"sep=(.)[\r\n]*", head[0])):
            separator, head[0] = hint[1], "\n"
        else:
            separator = max(_SEPARATORS, key=lambda candidate: _evenness("".join(head), candidate))
        reader = csv.reader(chain(head, text), delimiter=separator, skipinitialspace=True, strict=separator != "\t")
        line = 0
        try:
            for row in reader:
                if any(cells := [cell.strip() for cell in row]):
                    yield line + 1, cells
                line = reader.line_num
        except csv.Error as error:
            raise EventmillError(
                f"{name}:{line + 1}: {error}. A cell that starts with a quote must end with one; double any inside."
            ) from None


def _evenness(head: str, separator: str) -> tuple[int, int]:
    """How many rows share the commonest width above one, then that width."""
    try:
        widths = [len(row) for row in csv.reader(io.StringIO(head, newline=""), delimiter=separator) if len(row) > 1]
    except csv.Error:
        return 0, 0
    return max(((widths.count(width), width) for width in widths), default=(0, 0))


def delimited_rows(stream: IO[bytes], name: str) -> Iterator[Row]:
    """Rows under the header, which is the first row that names most of the columns: titles above it are passed."""
    lines = delimited_lines(stream, name)
    head = list(islice(lines, _HEAD_ROWS))
    if not head:
        return
    filled = [sum(map(bool, cells)) for _, cells in head]
    start = next(index for index, count in enumerate(filled) if count > max(filled) / 2)
    header_line, header = head[start]
    if repeated := [column for column in header if column and header.count(column) > 1]:
        raise EventmillError(f"{name}:{header_line}: the header names {repeated[0]!r} twice. Rename one column.")
    # pandas and R save their row numbers in a first column with no name.
    unnamed = [index for index, column in enumerate(header) if not column and index]
    for line, cells in chain(head[start + 1 :], lines):
        if stray := [cell for cell in cells[len(header) :] + [cells[i] for i in unnamed if i < len(cells)] if cell]:
            raise EventmillError(
                f"{name}:{line}: {stray[0][:60]!r} is in a column that the header (line {header_line}) does not name. "
                "Name the column, or quote the cell that holds a separator."
            )
        if cells != header:
            row = dict.fromkeys(header, "") | dict(zip(header, cells, strict=False))
            row.pop("", None)
            yield line, row
