"""Freebase compound value types (CVTs) from N-Triples and N-Quads.

A CVT is a node with no name of its own. Its properties, `domain.type.role`, give its event type and roles, and the
topic that points to it fills one more role, called after that topic's type.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cache

from eventmill.schemas import files
from eventmill.schemas.errors import EventmillError
from eventmill.schemas.records import RawRecord, Table

RDF_FORMATS = ("nt", "nq", "ntriples", "nquads")

_NODE = r"<[^>]*>|_:[^\s<\"]*[^\s<\".]"
_STATEMENT = re.compile(
    rf'\s*({_NODE})\s*<([^>]*)>\s*(?:({_NODE})|"([^"\\]*(?:\\.[^"\\]*)*)"(?:@([\w-]+)|\^\^<[^>]*>)?)'
    rf"\s*(?:(?:{_NODE})\s*)?\.\s*(?:#.*\s*)?"
)
_ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|U(00(?:0[0-9a-fA-F]|10)[0-9a-fA-F]{4})|(.))")
_CONTROLS = {"t": "\t", "n": "\n", "r": "\r", "b": "\b", "f": "\f"}
_NAMES = {"name", "type.object.name", "label"}
_ALIASES = {"alias", "common.topic.alias", "altLabel"}
_LANGUAGES = ("", "en", "zh")  # in order of preference for a topic's name
_BOOKKEEPING = ("type.", "common.", "freebase.", "key.", "kg.")


def read_freebase(paths: Sequence[str]) -> Table:
    names: defaultdict[str, list[tuple[int, str]]] = defaultdict(list)
    named: set[str] = set()
    facts: defaultdict[str, list[tuple[str, str, str, bool]]] = defaultdict(list)
    owners: defaultdict[str, list[tuple[str, str]]] = defaultdict(list)
    places: dict[str, tuple[str, int]] = {}
    for path in paths:
        for line, (subject, predicate, node, literal, language) in _statements(path):
            dotted, event_type, role = _property(predicate)
            if dotted in _NAMES:
                named.add(subject)
            if (code := (language or "")[:2].lower()) not in _LANGUAGES:
                continue
            if dotted in _NAMES or dotted in _ALIASES:
                if literal:
                    rank = _LANGUAGES.index(code) + len(_LANGUAGES) * (dotted in _ALIASES)
                    names[subject].append((rank, _unescape(literal)))
            elif event_type:
                facts[subject].append((event_type, role, node or _unescape(literal), bool(node)))
                places.setdefault(subject, (path, line))
                if node:
                    owners[node].append((event_type.rpartition(".")[2], subject))

    name_of = {node: min(spellings)[1] for node, spellings in names.items()}
    table = Table(aliases=[(name_of[node], other) for node in names for _, other in sorted(names[node])[1:]])
    nameless = 0
    for subject, stated in facts.items():
        # A topic whose name is missing from the dump is no CVT, although it too has properties and no name.
        if subject in named or not (subject.startswith("_:") or subject in owners):
            continue
        event_type = stated[0][0] if len(stated) == 1 else Counter(fact[0] for fact in stated).most_common(1)[0][0]
        targets = {value for _, _, value, _ in stated}
        cells = [(role, name_of.get(owner)) for role, owner in owners.get(subject, ()) if owner not in targets]
        cells += [(role, name_of.get(value) if is_node else value) for _, role, value, is_node in stated]
        filled = dict.fromkeys((role, value) for role, value in cells if value)
        nameless += sum(value is None for _, value in cells)
        roles, values = [role for role, _ in filled], [value for _, value in filled]
        table.columns.setdefault(event_type, {}).update(dict.fromkeys(roles))
        table.records.append(RawRecord(event_type, subject.strip("<>"), None, *places[subject], roles, values))
    if nameless:
        table.notes.append(
            f"{nameless:,} cells of CVTs point to a topic with no English or Chinese name, and are empty."
        )
    if not table.records:
        table.notes.append(f"{', '.join(paths)} holds no CVTs: nameless nodes with domain.type.role properties.")
    return table


def _statements(path: str) -> Iterator[tuple[int, tuple[str, ...]]]:
    with files.open_binary(path) as stream, files.as_text(stream, path) as text:
        for number, line in enumerate(text, 1):
            if found := _STATEMENT.fullmatch(line):
                yield number, found.groups()
            elif line.strip() and not line.lstrip().startswith("#"):
                raise EventmillError(
                    f"{path}:{number}: {line.strip()[:80]!r} is not N-Triples. Write `<subject> <property> value .`"
                )


@cache
def _property(predicate: str) -> tuple[str, str, str]:
    """The dotted property, its type (empty unless it can belong to an event) and its role."""
    dotted = re.sub(r"^\w+://[^/]*/(?:ns/)?|^.*#", "", predicate.rpartition("#")[2]).strip("/").replace("/", ".")
    event_type, _, role = dotted.rpartition(".")
    if role in _NAMES and "." not in event_type:
        return role, "", role
    return dotted, "" if "." not in event_type or dotted.startswith(_BOOKKEEPING) else event_type, role


def _unescape(literal: str) -> str:
    if "\\" not in literal:
        return literal
    text = _ESCAPE.sub(lambda m: _CONTROLS.get(m[3], m[3]) if m[3] else chr(int(m[1] or m[2], 16)), literal)
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")  # some writers escape surrogate pairs
