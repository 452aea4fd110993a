"""Everything that a worker must know to label, settled before the corpus is read."""

from collections.abc import Callable, Iterable
from typing import Annotated, Literal, get_args

from msgspec import Meta, Struct

from eventmill.schemas.documents import Document, Event, Language, Level
from eventmill.schemas.event_schema import Schema

StrategyName = Literal["evidence", "all", "imp", "imp+dis", "imp+time", "imp+time+dis", "doc2edag"]
STRATEGIES: tuple[StrategyName, ...] = get_args(StrategyName)

# The user's own functions. A matcher takes a role, a cell's value and a document, and gives further (start, end) spans.
Matcher = Callable[[str, str, Document], Iterable[tuple[int, int]]]
Filter = Callable[[Event, Document], bool]


class Settings(Struct, frozen=True, kw_only=True):
    """The user's choices. Language and level are inferred when they are None."""

    language: Language | None = None
    level: Level | None = None
    strategy: StrategyName = "evidence"
    min_confidence: Annotated[float, Meta(ge=0, le=1)] = 0.5
    negative_ratio: Annotated[float, Meta(ge=0)] = 1.7
    parser: str | None = None  # a spaCy model's name or path, for the strategies that measure distance
    verify: str | None = None  # an entailment model's name or path


class Plan(Struct, frozen=True):
    settings: Settings
    language: Language
    level: Level
    schema: Schema
    key_roles: dict[str, tuple[str, ...]]  # the roles that an event must have under this strategy
