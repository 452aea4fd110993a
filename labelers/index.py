"""All records in columns, and one automaton over their names: which records could a document be about?"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property, lru_cache
from itertools import chain

import ahocorasick_rs
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from msgspec import Struct

from eventmill.labelers.dates import Date, parse_date
from eventmill.labelers.folding import Folded, Offsets, fold_together
from eventmill.labelers.quantities import parse_quantity
from eventmill.labelers.suggesting import NO_NAME, EveryGroup, Suggester, TwoNames
from eventmill.labelers.units import Quantity
from eventmill.schemas.event_schema import Role, Schema

_FOLDED_AT_ONCE = 50_000


class Value(Struct, frozen=True):
    """One value of a cell. `parsed` is None for a name, and for text such as "recently" in a column of dates."""

    role: str
    text: str
    name: int = NO_NAME
    parsed: Date | Quantity | None = None


class Record(Struct, frozen=True):
    number: int
    type: str
    id: str
    tied: bool
    values: tuple[Value, ...]
    scope: list[str] | None


@dataclass(frozen=True, slots=True)
class Hits:
    """Every occurrence of a name in a batch of texts, in text order. All five arrays run in step."""

    texts: Offsets
    names: Offsets
    spellings: Offsets
    starts: Offsets
    ends: Offsets


def _encode(strings: pa.ChunkedArray | pa.Array) -> tuple[Offsets, list[str]]:
    distinct = pc.unique(strings)
    return pc.index_in(strings, distinct).to_numpy().astype(np.int64), distinct.to_pylist()


def _fold_all(texts: Sequence[str]) -> list[str]:
    chunks = (texts[start : start + _FOLDED_AT_ONCE] for start in range(0, len(texts), _FOLDED_AT_ONCE))
    return [piece for chunk in chunks for piece in fold_together(chunk).pieces()]


@lru_cache(maxsize=1 << 16)
def parse_value(text: str, role: Role) -> Date | Quantity | None:
    if role.kind == "date":
        return parse_date(text, role.date_order)
    return parse_quantity(text, role.decimal, role.unit)


class RecordIndex:
    """With `key_roles`, a record is looked at where it has a name for each; with `any_name`, where it has any."""

    def __init__(
        self,
        records: pa.Table,
        aliases: Iterable[tuple[str, str]],
        schema: Schema,
        key_roles: Mapping[str, Sequence[str]] | None = None,
        any_name: bool = False,
    ) -> None:
        self._schema, self._key_roles, self._any_name = schema, key_roles, any_name
        self._ids = records["id"].combine_chunks()
        self._scopes = records["scope"].combine_chunks()
        self._ties = records["document_id"]
        self._is_tied = pc.is_valid(self._ties).to_numpy()
        self._types, self._type_names = _encode(records["type"])
        self._roles, self._role_names = _encode(pc.list_flatten(records["roles"]))
        self._values = pc.list_flatten(records["values"]).combine_chunks()
        lengths = pc.list_value_length(records["values"]).to_numpy()
        self._starts = np.concatenate([[0], np.cumsum(lengths)])
        self._owners = np.repeat(np.arange(len(records)), lengths)

        is_name = self._cells_where(
            {t: [r for r in e.roles if e.roles[r].kind == "name"] for t, e in schema.types.items()}
        )
        spelling_numbers, spellings = _encode(self._values.filter(is_name))
        numbers: dict[str, int] = {"": NO_NAME}
        names = [numbers.setdefault(key, len(numbers) - 1) for key in _fold_all(spellings)]
        self._names = np.full(len(self._values), NO_NAME)
        self._names[is_name] = np.array(names, dtype=np.int64)[spelling_numbers]
        self.name_count = len(numbers) - 1
        self.name_of = numbers  # by folded spelling
        self._add_aliases(numbers, list(aliases))
        self.record = lru_cache(maxsize=1 << 15)(self._record)

    def __len__(self) -> int:
        return len(self._types)

    def _cells_where(self, roles: Mapping[str, Sequence[str]]) -> np.typing.NDArray[np.bool_]:
        wanted = [[role in roles[name] for role in self._role_names] for name in self._type_names]
        return np.array(wanted, dtype=bool)[self._types[self._owners], self._roles]

    def _add_aliases(self, numbers: dict[str, int], aliases: list[tuple[str, str]]) -> None:
        """A spelling below `name_count` is that name itself; one above is an alias."""
        keys = _fold_all(list(chain.from_iterable(aliases)))
        self.folded = list(numbers)[1:]
        self.aliases: list[str] = []
        meanings = list(range(self.name_count))
        for (_, alias), name_key, alias_key in zip(aliases, keys[::2], keys[1::2], strict=True):
            if numbers.get(name_key, NO_NAME) != NO_NAME and alias_key not in ("", name_key):
                meanings.append(numbers[name_key])
                self.folded.append(alias_key)
                self.aliases.append(alias)
        self._meanings = np.array(meanings, dtype=np.int64)
        for key, name in zip(self.folded[self.name_count :], meanings[self.name_count :], strict=True):
            self.name_of.setdefault(key, name)

    @cached_property
    def _cell_of_name(self) -> Offsets:
        cells = np.zeros(self.name_count + 1, dtype=np.int64)
        cells[self._names] = np.arange(len(self._names))
        return cells

    def spelled(self, name: int) -> str:
        """A name as one of the cells that hold it writes it."""
        return str(self._values[int(self._cell_of_name[name])].as_py())

    def _record(self, number: int) -> Record:
        cells = slice(*self._starts[number : number + 2].tolist())
        event_type = self._type_names[self._types[number]]
        roles, values = self._schema.types[event_type].roles, []
        for role_number, text, name in zip(
            self._roles[cells].tolist(), self._values[cells].to_pylist(), self._names[cells].tolist(), strict=True
        ):
            role = self._role_names[role_number]
            values.append(
                Value(role, text, name, None if roles[role].kind == "name" else parse_value(text, roles[role]))
            )
        return Record(
            number,
            event_type,
            self._ids[number].as_py(),
            bool(self._is_tied[number]),
            tuple(values),
            self._scopes[number].as_py(),
        )

    @cached_property
    def _automaton(self) -> ahocorasick_rs.AhoCorasick:
        return ahocorasick_rs.AhoCorasick(self.folded, store_patterns=False)

    def scan(self, folded: Folded) -> Hits:
        matches = self._automaton.find_matches_as_indexes(folded.text, overlapping=True)
        spellings, starts, ends = np.fromiter(chain.from_iterable(matches), np.int64, 3 * len(matches)).reshape(-1, 3).T
        texts, starts, ends = folded.original(starts, ends)
        return Hits(texts, self._meanings[spellings], spellings, starts, ends)

    @cached_property
    def tied_to(self) -> dict[str, list[int]]:
        """Record numbers by the id of the document that they are tied to."""
        tied = defaultdict(list)
        for number, document_id in zip(
            np.flatnonzero(self._is_tied).tolist(), self._ties.drop_null().to_pylist(), strict=True
        ):
            tied[document_id].append(number)
        return dict(tied)

    @cached_property
    def _anchors(self) -> np.typing.NDArray[np.bool_]:
        """The cells by which untied records are looked up."""
        usable = (self._names != NO_NAME) & ~self._is_tied[self._owners]
        return usable & self._cells_where(self._key_roles) if self._key_roles and not self._any_name else usable

    @cached_property
    def suggest(self) -> Suggester:
        records, names = self._owners[self._anchors], self._names[self._anchors]
        if self._key_roles or self._any_name:
            return EveryGroup(records, self._roles[self._anchors] * (not self._any_name), names, self.name_count)
        is_figure = (self._names == NO_NAME) & (pc.utf8_length(self._values).to_numpy() != len("2004"))
        return TwoNames(records, names, self.name_count, np.bincount(self._owners[is_figure], minlength=len(self)) > 0)

    @cached_property
    def by_figure(self) -> dict[Decimal | int, list[int]]:
        """Untied records with no name to anchor them, under each number that they hold, or else each year."""
        table: defaultdict[Decimal | int, list[int]] = defaultdict(list)
        nameless = np.bincount(self._owners[self._anchors], minlength=len(self)) == 0
        for number in np.flatnonzero(nameless & ~self._is_tied).tolist():
            parsed = [value.parsed for value in self.record(number).values]
            amounts: set[Decimal | int] = {each.value for each in parsed if isinstance(each, Quantity)}
            for key in amounts or {each.year for each in parsed if isinstance(each, Date)}:
                table[key].append(number)
        return dict(table)

    def names_found(self, seen: np.typing.NDArray[np.bool_]) -> Offsets:
        """For each record, how many of its names are among those `seen`."""
        return np.bincount(self._owners[np.append(seen, False)[self._names]], minlength=len(self))
