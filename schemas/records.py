"""Records as they stand in a table, and the Arrow form in which jobs hand them on."""

from collections.abc import Iterable

import pyarrow as pa
from msgspec import Struct

RECORD_COLUMNS = pa.schema(
    [
        ("type", pa.string()),
        ("id", pa.string()),
        ("document_id", pa.string()),
        ("file", pa.string()),
        ("line", pa.int64()),
        ("roles", pa.list_(pa.string())),
        ("values", pa.list_(pa.string())),
    ]
)


class RawRecord(Struct, gc=False):
    """`roles` and `values` run in step; a role with several values is repeated."""

    type: str
    id: str
    document_id: str | None
    file: str
    line: int
    roles: list[str]
    values: list[str]


class Table(Struct):
    """What one source holds. `columns` lists each type's roles in order, those never filled too."""

    columns: dict[str, dict[str, None]] = {}
    records: list[RawRecord] = []
    aliases: list[tuple[str, str]] = []
    notes: list[str] = []


def records_to_arrow(records: Iterable[RawRecord]) -> pa.Table:
    listed = list(records)
    columns = [[getattr(record, name) for record in listed] for name in RECORD_COLUMNS.names]
    return pa.table(columns, schema=RECORD_COLUMNS)
