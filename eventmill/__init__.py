"""Tables and documents in; labelled training data and an event extractor out. See docs/python.md."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from eventmill.commands.data import draft_schema, export_run, import_corpus, label, list_types, write_example
    from eventmill.commands.evaluating import evaluate
    from eventmill.commands.models import predict, train, train_all, write_predictions
    from eventmill.commands.reviewing import audit, write_report
    from eventmill.schemas.documents import Argument, Document, Event, Mention
    from eventmill.schemas.errors import EventmillError
    from eventmill.schemas.runs import Run, open_run

__all__ = [
    "Argument",
    "Document",
    "Event",
    "EventmillError",
    "Mention",
    "Run",
    "audit",
    "draft_schema",
    "evaluate",
    "export_run",
    "import_corpus",
    "label",
    "list_types",
    "open_run",
    "predict",
    "train",
    "train_all",
    "write_example",
    "write_predictions",
    "write_report",
]
_HOMES = (
    "schemas.errors",
    "schemas.documents",
    "schemas.runs",
    "commands.reviewing",
    "commands.data",
    "commands.models",
    "commands.evaluating",
)


def __getattr__(name: str) -> Any:
    """Names load on first use, so that `eventmill --help` and the workers start quickly."""
    for home in _HOMES if name in __all__ else ():
        if hasattr(module := importlib.import_module(f"eventmill.{home}"), name):
            return getattr(module, name)
    raise AttributeError(f"module 'eventmill' has no attribute {name!r}")
