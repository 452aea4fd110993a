"""Drafting a schema from the tables: mergeable counts per column, then a decision per role."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import chain

from msgspec import Struct
from msgspec.structs import replace

from eventmill.labelers.dates import numeric_readings, parse_date
from eventmill.labelers.quantities import parse_quantity
from eventmill.labelers.units import parse_unit
from eventmill.schemas.errors import EventmillError
from eventmill.schemas.event_schema import PLACEHOLDER, EventType, Kind, Role, Schema
from eventmill.schemas.records import RawRecord, Table

_VOTERS = 500  # distinct values of a column, in each table, that vote on its kind
_DATE_WORDS = re.compile(r"date|year|time|start|\bend|_end|from|until|since|born|died|when|日期|时间|時間|年|日$", re.I)
_CODE_WORDS = re.compile(r"code|ticker|zip|isbn|(?:\b|_)id\b|代码|代碼|编号|編號", re.I)
_AMOUNT_WORDS = re.compile(r"amount|price|shares|count|number|total|fee|cost|quantity|value|金额|数|价|量", re.I)
_HEADER_UNIT = re.compile(r"[(（\[]([^()（）\[\]]+)[)）\]]$|(%)$")
_DECIMAL_COMMA = re.compile(r"\d,(?:\d{1,2}|\d{4,})(?![\d,.])|^\D*0,\d|\d\.\d{3}(?:,\d|\.\d{3})")
_DECIMAL_POINT = re.compile(r"\d\.(?:\d{1,2}|\d{4,})(?![\d,.])|^\D*0\.\d|\d,\d{3}(?:\.\d|,\d{3})")


class ColumnProfile(Struct):
    filled: int = 0
    votes: dict[str, int] = {}
    # The first cell, as `file:line: value`, that shows each habit: a date order, a decimal mark or an open choice.
    habits: dict[str, str] = {}


class TypeProfile(Struct):
    records: int = 0
    columns: dict[str, ColumnProfile] = {}


Profiles = dict[str, TypeProfile]


def profile_table(table: Table) -> Profiles:
    profiles = {
        name: TypeProfile(0, {role: ColumnProfile() for role in roles}) for name, roles in table.columns.items()
    }
    distinct: defaultdict[tuple[str, str], dict[str, RawRecord]] = defaultdict(dict)
    shapes: Counter[tuple[str, ...]] = Counter()
    for record in table.records:
        shapes[record.type, *record.roles] += 1
        for role, value in zip(record.roles, record.values, strict=True):
            distinct[record.type, role].setdefault(value, record)
    for (event_type, *roles), count in shapes.items():
        profiles[event_type].records += count
        for role in set(roles):
            profiles[event_type].columns[role].filled += count
    for (event_type, role), values in distinct.items():
        column = profiles[event_type].columns[role]
        column.votes = dict(Counter(map(_vote, list(values)[:: -(-len(values) // _VOTERS)])))
        for value, record in values.items() if set(column.votes) != {"name"} else ():
            for habit in _habits(value):
                column.habits.setdefault(habit, f"{record.file}:{record.line}: {value!r}")
    return profiles


def merge_profiles(parts: Iterable[Profiles]) -> Profiles:
    """Columns keep the order of the first table that has them."""
    merged: Profiles = {}
    for profiles in parts:
        for name, profile in profiles.items():
            total = merged.setdefault(name, TypeProfile())
            total.records += profile.records
            for role, column in profile.columns.items():
                mine = total.columns.setdefault(role, ColumnProfile())
                mine.filled += column.filled
                mine.votes = dict(Counter(mine.votes) + Counter(column.votes))
                mine.habits = column.habits | mine.habits
    return merged


def _vote(value: str) -> str:
    if re.fullmatch(r"0\d+", value):
        return "code"
    if not re.search(r"\d", value):  # "Seven" and 三一 are names; numerals need a unit to vote
        return "date" if "年" in value and parse_date(value) else "number" if _is_han_amount(value) else "name"
    date = parse_date(value)
    if date and not re.fullmatch(r"\d+(?:\.\d+)?", value):
        return "date"
    if date and value.isdecimal() and 1000 <= date.year <= 2100:
        return "year" if date.year >= 1800 else "old year"
    return "number" if parse_quantity(value) or parse_quantity(value, ",") else "name"


def _is_han_amount(value: str) -> bool:
    return value.endswith(("万", "亿", "元", "股", "整")) and parse_quantity(value) is not None


def _habits(value: str) -> list[str]:
    if readings := numeric_readings(value):
        return list(readings) if len(readings) == 1 else ["open"] if len(set(readings.values())) > 1 else []
    return [mark for mark, shows in ((",", _DECIMAL_COMMA), (".", _DECIMAL_POINT)) if shows.search(value)]


def _kind(role: str, column: ColumnProfile) -> Kind:
    votes = Counter(column.votes)
    years = votes["year"] + votes["old year"]  # 2004 and 20041104 read as numbers too
    if not votes:
        return "date" if _DATE_WORDS.search(role) else "number" if _AMOUNT_WORDS.search(role) else "name"
    if votes["name"] + votes["code"] >= votes.total() / 2:
        return "name"
    if votes["date"] > votes["number"] or (years > votes["number"] and _DATE_WORDS.search(role)):
        return "date"
    if votes["code"] > votes.total() / 20 or (_CODE_WORDS.search(role) and not _AMOUNT_WORDS.search(role)):
        return "name"
    return (
        "date"
        if not votes["number"] and votes["year"] > votes["old year"] and not _AMOUNT_WORDS.search(role)
        else "number"
    )


def draft_schema(profiles: Profiles, given: Schema) -> Schema:
    """Complete the user's schema, which may be empty, from the tables."""
    if given.types and not given.types.keys() & profiles.keys():
        raise EventmillError(
            f"The schema's types ({', '.join(given.types)}) are not those of the tables ({', '.join(profiles)}). "
            "A table's type is its file name, or its event_type column."
        )
    types = {name: _draft_type(name, profiles[name], given.types.get(name, EventType())) for name in sorted(profiles)}
    return replace(given, types=types)


def _draft_type(name: str, profile: TypeProfile, given: EventType) -> EventType:
    unknown = [role for role in given.roles if role not in profile.columns]
    if unknown and (unlisted := [role for role in profile.columns if role not in given.roles]):
        raise EventmillError(
            f"The schema gives {name} the role {unknown[0]!r}, which its table lacks, and does not list the "
            f"column {unlisted[0]!r}. Spell each role as its column: {', '.join(profile.columns)}."
        )
    columns = {role: profile.columns.get(role, ColumnProfile()) for role in profile.columns | given.roles}
    if len(given.roles) == len(columns):
        columns = {role: columns[role] for role in given.roles}
    named = [
        *given.key_roles,
        *chain.from_iterable(given.relations.values()),
        *PLACEHOLDER.findall(given.template or ""),
    ]
    if strays := [role for role in named if role not in columns]:
        raise EventmillError(
            f"The schema names {strays[0]!r}, which is not a role of {name}. Use one of: {', '.join(columns)}."
        )
    if given.as_relation and len(columns) != 2:
        raise EventmillError(f"{name} is marked as_relation, which needs two roles. It has: {', '.join(columns)}.")
    roles = {role: given.roles.get(role, Role()) for role in columns}
    roles = {role: replace(about, kind=about.kind or _kind(role, columns[role])) for role, about in roles.items()}
    for role, about in roles.items():
        peers = [columns[other] for other in roles if roles[other].kind == about.kind]
        if about.kind == "date" and not about.date_order:
            roles[role] = _with_date_order(f"{role!r} of {name}", about, columns[role], peers)
        elif about.kind == "number":
            roles[role] = _with_number_format(role, about, columns[role], peers)
    return replace(given, roles=roles)


def _shown(habits: tuple[str, str], column: ColumnProfile, peers: list[ColumnProfile]) -> list[str]:
    """Which of two habits a column shows; if neither, which the table's other columns of its kind show."""
    own = [habit for habit in habits if habit in column.habits]
    return own or [habit for habit in habits if any(habit in peer.habits for peer in peers)]


def _with_date_order(label: str, role: Role, column: ColumnProfile, peers: list[ColumnProfile]) -> Role:
    if "open" not in column.habits:
        return role
    orders = _shown(("day-first", "month-first"), column, peers)
    if len(orders) != 1:
        raise EventmillError(
            f"{column.habits['open']} could be day-first or month-first, and the table does not settle it. "
            f"Write dates as 2020-04-03, or give the role {label} a `date_order` in the schema."
        )
    return replace(role, date_order=orders[0])


def _with_number_format(name: str, role: Role, column: ColumnProfile, peers: list[ColumnProfile]) -> Role:
    if role.unit and not parse_unit(role.unit):
        raise EventmillError(
            f"The unit {role.unit!r} of role {name!r} is not known. Combine a scale (万, million, %) with a currency "
            "or shares (万元, USD m, 万股), or leave the unit out."
        )
    if not role.unit and (header := _HEADER_UNIT.search(name)) and parse_unit(unit := header[1] or header[2]):
        role = replace(role, unit=unit)
    if role.decimal:
        return role
    if "," in column.habits and "." in column.habits:
        raise EventmillError(
            f"{column.habits[',']} has a decimal comma, but {column.habits['.']} has a decimal point. "
            f"Use one of them throughout the column {name!r}, and separate several values with |."
        )
    return replace(role, decimal=",") if _shown((",", "."), column, peers) == [","] else role
