"""Reading tables of records: CSV, TSV, JSONL and Parquet."""

import datetime
import re
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

from eventmill.schemas import files, rows
from eventmill.schemas.errors import EventmillError
from eventmill.schemas.freebase import RDF_FORMATS, read_freebase
from eventmill.schemas.records import RawRecord, Table

TABLE_FORMATS = (*rows.DELIMITED_FORMATS, *rows.JSON_FORMATS, "parquet", *RDF_FORMATS)
_EMPTY = frozenset({"", "-", "--", "—", "–", "nan", "NaN", "NaT", "N/A", "n/a", "#N/A", "NA", "NULL", "null", "None"})
_RESERVED = {"id": "id", "documentid": "document_id", "eventtype": "event_type"}


def group_sources(paths: Sequence[str]) -> list[tuple[str, ...]]:
    """Each table is read alone; all RDF files are read together, since one may name what another points to."""
    graph = tuple(path for path in paths if files.format_of(path) in RDF_FORMATS)
    return [(path,) for path in paths if path not in graph] + ([graph] if graph else [])


def read_source(paths: Sequence[str]) -> Table:
    if files.format_of(paths[0]) in RDF_FORMATS:
        return read_freebase(paths)
    (path,) = paths
    stem, table = files.name_parts(path)[0], Table()
    for line, row in _rows(path):
        about: dict[str, str] = {}
        columns, roles, values = dict[str, None](), [], []
        for header, cell in row.items():
            column, reserved = _column(header)
            if reserved:
                about[column] = "" if cell is None else _spell(cell).strip()
                continue
            columns[column] = None
            for value in _values(cell, path, line, column):
                roles.append(column)
                values.append(value)
        if not values and not any(about.values()):
            continue
        if about.get("event_type") == "":
            raise EventmillError(f"{path}:{line}: the event_type cell is empty. Fill it in, or remove the row.")
        event_type = about.get("event_type", stem)
        # One table of several types has the columns of them all; a type's own are those that it fills.
        table.columns.setdefault(event_type, {}).update(dict.fromkeys(roles) if "event_type" in about else columns)
        record_id = about.get("id") or f"{stem}#{len(table.records) + 1}"
        tie = None if (given := about.get("document_id", "")) in _EMPTY else given
        table.records.append(RawRecord(event_type, record_id, tie, path, line, roles, values))
    if not table.records:
        table.notes.append(f"{path} holds no records.")
    return table


def read_aliases(path: str) -> list[tuple[str, str]]:
    """Each row is a name and then its other names. A header does no harm, so none is looked for."""
    with files.open_binary(path) as stream:
        lines = list(rows.delimited_lines(stream, path))
    return [(row[0], alias) for line, row in lines for cell in row[1:] for alias in _values(cell, path, line, "alias")]


def _rows(path: str) -> Iterator[rows.Row]:
    suffix = files.format_of(path)
    with files.open_binary(path) as stream:
        if suffix == "parquet":
            yield from rows.parquet_rows(stream, path)
        elif suffix in rows.JSON_FORMATS:
            yield from rows.json_rows(stream, path)
        else:
            yield from rows.delimited_rows(stream, path)


@cache
def _column(header: str) -> tuple[str, bool]:
    """A column's name, and whether it is one of those that are not roles."""
    reserved = _RESERVED.get(re.sub(r"[\s_-]", "", header).lower())
    return reserved or " ".join(header.split()), reserved is not None


def _values(cell: Any, path: str, line: int, column: str) -> list[str]:
    if isinstance(cell, str):
        return list(dict.fromkeys(value for piece in cell.split("|") if (value := piece.strip()) not in _EMPTY))
    if isinstance(cell, list):
        return list(dict.fromkeys(value for item in cell for value in _values(item, path, line, column)))
    if isinstance(cell, dict | bytes):
        raise EventmillError(
            f"{path}:{line}: column {column!r} holds {str(cell)[:60]}. A cell is text, a number, a date or a list."
        )
    return [] if cell is None else _values(_spell(cell), path, line, column)


def _spell(cell: Any) -> str:
    if isinstance(cell, datetime.date):
        return cell.isoformat()[:10]
    # Columns of whole numbers become floats when they pass through pandas with a gap in them.
    return str(cell) if isinstance(cell, str) else str(cell).removesuffix(".0")
