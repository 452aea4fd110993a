"""Settings that the user left open, inferred from the tables and the first documents."""

from collections.abc import Sequence
from statistics import median

from eventmill.labelers.drafting import Profiles
from eventmill.labelers.importance import score_roles
from eventmill.labelers.plan import Plan, Settings
from eventmill.labelers.segmenting import language_of, split_sentences
from eventmill.schemas.documents import Document, Level
from eventmill.schemas.errors import EventmillError
from eventmill.schemas.event_schema import Schema


def make_plan(settings: Settings, schema: Schema, profiles: Profiles, sample: Sequence[Document]) -> Plan:
    language = settings.language or language_of(document.text for document in sample)
    level = settings.level or _level(settings, schema, profiles, sample)
    if level == "document" and "dis" in settings.strategy:
        raise EventmillError(f"Strategy {settings.strategy} measures distance in a sentence. Use --level sentence.")
    return Plan(settings, language, level, schema, _required_roles(settings, schema, profiles))


def _level(settings: Settings, schema: Schema, profiles: Profiles, sample: Sequence[Document]) -> Level:
    """Wide records, and those with amounts, are spread over a document; a few names and a date fit in a sentence."""
    if settings.strategy != "evidence":
        return "document" if settings.strategy == "doc2edag" else "sentence"
    if median(len(split_sentences(document.text)) for document in sample) <= 2:
        return "sentence"
    spread = 0
    for name, profile in profiles.items():
        width = sum(column.filled for column in profile.columns.values()) / profile.records
        has_amounts = any(role.kind == "number" for role in schema.types[name].roles.values())
        spread += profile.records if width >= (3 if has_amounts else 5) else -profile.records
    return "document" if spread > 0 else "sentence"


def _required_roles(settings: Settings, schema: Schema, profiles: Profiles) -> dict[str, tuple[str, ...]]:
    if settings.strategy == "evidence":
        return {name: event_type.key_roles for name, event_type in schema.types.items()}
    scores = score_roles(profiles, schema, with_time="time" in settings.strategy)
    return {
        name: tuple(score.role for score in ranked if score.key or settings.strategy == "all")
        for name, ranked in scores.items()
    }
