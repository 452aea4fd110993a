"""Checks over a whole run, which no single task can make."""

from collections.abc import Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from eventmill.pipelines.workspace import Workspace
from eventmill.schemas import files
from eventmill.schemas.corpus import Reader
from eventmill.schemas.errors import EventmillError
from eventmill.schemas.event_schema import Schema, load_schema
from eventmill.schemas.parts import Part
from eventmill.schemas.runs import open_run


def _repeated(table: pa.Table, keys: list[str]) -> dict[str, Any] | None:
    counts = table.group_by(keys, use_threads=False).aggregate([([], "count_all")])
    return next(iter(counts.filter(pc.greater(counts["count_all"], 1)).slice(0, 1).to_pylist()), None)


def check_record_ids(records: pa.Table) -> None:
    """One record may be tied to several documents, a row for each."""
    if twice := _repeated(records, ["type", "id", "document_id"]):
        same = [
            row
            for row in records.filter(pc.equal(records["id"], twice["id"])).to_pylist()
            if row["type"] == twice["type"]
        ]
        places = " and ".join(f"{row['file']}:{row['line']}" for row in same[:2])
        raise EventmillError(f"{places}: two records have the id {twice['id']!r}. Give each its own.")


def check_document_ids(scans: Sequence[tuple[Part, Workspace]], reader: Reader, records: pa.Table) -> list[str]:
    """Refuses a repeated id. Returns a note on the ties that lead to no document."""
    ids = [work.read_table("ids") for _, work in scans]
    every_id = pa.concat_tables(ids)
    if twice := _repeated(every_id, ["id"]):
        holders = (part for (part, _), table in zip(scans, ids, strict=True) if twice["id"] in table["id"].to_pylist())
        inputs = {file for part in holders for file in part.files}
        paths = sorted(file.path for file in inputs if any(each.id == twice["id"] for each in reader.read([file])))
        raise EventmillError(f"{' and '.join(paths)}: two documents have the id {twice['id']!r}. Give each its own.")
    ties = pc.unique(records["document_id"].drop_null())
    lost = ties.filter(pc.invert(pc.is_in(ties, every_id["id"].combine_chunks())))
    return [f"{len(lost):,} document_id values name no document, such as {lost[:3].to_pylist()}."] * bool(len(lost))


def check_schema_edits(out: str, given: Schema) -> None:
    """A new run replaces `schema.yaml`, so one that the user has edited there must be the one that they passed."""
    saved = f"{out}/schema.yaml"
    if files.exists(saved) and load_schema(saved) not in (given, open_run(out).manifest.schema):
        raise EventmillError(
            f"{saved} has been edited, and this run would replace it. Pass it to --schema, or move it."
        )
