"""Freebase compound value types (CVTs) from N-Triples and N-Quads, Google's dump among them.

A CVT is a node with no name of its own. Its properties, `domain.type.role`, give its event type and roles. The topic
that points to it fills one more role, called after that topic's type.
"""

import re
from collections.abc import Collection, Iterator
from functools import cache

from eventmill.schemas import files, rows
from eventmill.schemas.faults import Fault, OnFault
from eventmill.schemas.graphs import FOREIGN, OWN, OWNER, SURE, Graph, name_rank

RDF_FORMATS = ("nt", "nq", "ntriples", "nquads")
TYPE_LIST_FORMAT = "freebase-schema"

_NODE = r"<[^>]*>|_:[^\s<\"]*[^\s<\".]"
_STATEMENT = re.compile(
    rf'\s*({_NODE})\s*<([^>]*)>\s*(?:({_NODE})|"([^"\\]*(?:\\.[^"\\]*)*)"(?:@([\w-]+)|\^\^<[^>]*>)?)'
    rf"\s*(?:(?:{_NODE})\s*)?\.\s*(?:#.*\s*)?"
)
_ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|U(00(?:0[0-9a-fA-F]|10)[0-9a-fA-F]{4})|(.))")
_CONTROLS = {"t": "\t", "n": "\n", "r": "\r", "b": "\b", "f": "\f"}
_IS_ALIAS = dict.fromkeys(["name", "type.object.name", "label"], False) | dict.fromkeys(
    ["alias", "common.topic.alias", "altLabel"], True
)
_BOOKKEEPING = ("type.", "common.", "freebase.", "key.", "kg.")
_NAMESPACE = "http://rdf.freebase.com/ns/"


def read_triples(path: str, wanted: rows.Wanted, types: Collection[str], on_fault: OnFault) -> Iterator[Graph]:
    """With `types`, the facts of other types are left out."""
    graph = Graph()
    with files.open_binary(path) as stream, files.as_text(stream, path) as text:
        for number, line in enumerate(rows.bounded_lines(text, path), 1):
            if not wanted(number):
                continue
            if not (found := _STATEMENT.fullmatch(line)):
                if line.strip() and not line.lstrip().startswith("#"):
                    on_fault(
                        Fault(path, number, f"{line.strip()[:80]!r} is not N-Triples: `<subject> <property> value .`")
                    )
                continue
            subject, predicate, node, literal, language = found.groups()
            is_alias, event_type, role = _property(predicate)
            if is_alias is not None:
                rank = name_rank(language or "", is_alias)
                if literal and not (is_alias and rank == FOREIGN):
                    graph.names.append((_short(subject), rank, "" if rank == FOREIGN else _unescape(literal)))
            elif event_type and (not language or name_rank(language, False) < FOREIGN):
                subject, node = _short(subject), node and _short(node)
                if not types or event_type in types:
                    bearing = SURE if subject.startswith("_:") or types else OWN
                    graph.facts.append(
                        (subject, bearing, event_type, role, literal and _unescape(literal), node, path, number, 0)
                    )
                if node:
                    graph.facts.append(
                        (node, OWNER, None, event_type.rpartition(".")[2], None, subject, path, number, 0)
                    )
            if not number % 4096 // 64 and graph.is_full():
                yield graph
                graph = Graph()
    yield graph


def read_cvt_types(path: str) -> list[str]:
    """The types that a listing of Freebase's schema marks as mediators."""
    with files.open_binary(path) as stream, files.as_text(stream, path) as text:
        return [found[1] for line in text if (found := re.fullmatch(r"(\S+)\t(?:foreign_)?mediator\s*", line))]


def _short(node: str) -> str:
    return node[1:-1].removeprefix(_NAMESPACE) if node[0] == "<" else node


@cache
def _property(predicate: str) -> tuple[bool | None, str, str]:
    """Whether it gives an alias (False for a name, None for neither); its type, if it can be an event's; its role."""
    dotted = re.sub(r"^\w+://[^/]*/(?:ns/)?", "", predicate.rpartition("#")[2]).strip("/").replace("/", ".")
    event_type, _, role = dotted.rpartition(".")
    if "." not in event_type:
        return _IS_ALIAS.get(role), "", role
    return _IS_ALIAS.get(dotted), "" if dotted.startswith(_BOOKKEEPING) else event_type, role


def _unescape(literal: str) -> str:
    if "\\" not in literal:
        return literal
    text = _ESCAPE.sub(lambda m: _CONTROLS.get(m[3], m[3]) if m[3] else chr(int(m[1] or m[2], 16)), literal)
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")  # some writers escape surrogate pairs
