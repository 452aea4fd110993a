"""From the names found in a batch of texts to the (text, record) pairs that are worth verifying."""

from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from eventmill.labelers.folding import Offsets

NO_NAME = -1


class Suggester(Protocol):
    def __call__(self, texts: Offsets, names: Offsets) -> tuple[Offsets, Offsets]:
        """Takes the distinct (text, name) pairs found, and gives (text, record) pairs."""


class Postings:
    """A list of numbers for each key."""

    def __init__(self, keys: Offsets, items: Offsets, size: int) -> None:
        self._items = items[np.argsort(keys, kind="stable")]
        self._starts = np.concatenate([[0], np.cumsum(np.bincount(keys, minlength=size))])

    def expand(self, keys: Offsets) -> tuple[Offsets, Offsets]:
        """For all the items of all the keys: which of the keys it is under, and the item."""
        counts = self._starts[keys + 1] - self._starts[keys]
        owners = np.repeat(np.arange(len(keys)), counts)
        return owners, self._items[np.arange(len(owners)) + (self._starts[keys] + counts - np.cumsum(counts))[owners]]


class TwoNames:
    """Any two of a record's names; or its rarest, if it has no other or is `backed` by a number or a full date.

    A record's commonest name is left out of the postings and only checked afterwards, so a name that a million records
    share costs nothing when it is found.
    """

    def __init__(self, records: Offsets, names: Offsets, name_count: int, backed: NDArray[np.bool_]) -> None:
        self._size, self._stride = len(backed), name_count + 1
        records, names = np.divmod(np.unique(records * self._stride + names), self._stride)
        order = np.lexsort((np.bincount(names)[names], records))
        records, names = records[order], names[order]
        first, last = np.diff(records, prepend=-1) != 0, np.diff(records, append=self._size) != 0
        alone, held_back = first & (last | backed[records]), last & ~first
        self._lone, self._commonest = np.full((2, self._size), NO_NAME)
        self._lone[records[alone]], self._commonest[records[held_back]] = names[alone], names[held_back]
        self._postings = Postings(names[~held_back], records[~held_back], name_count)

    def __call__(self, texts: Offsets, names: Offsets) -> tuple[Offsets, Offsets]:
        found, records = self._postings.expand(names)
        keys, inverse = np.unique(texts[found] * self._size + records, return_inverse=True)
        of_text, of_record = np.divmod(keys, self._size)
        also = np.isin(of_text * self._stride + self._commonest[of_record], texts * self._stride + names)
        enough = np.bincount(inverse, 1 + (self._lone[records] == names[found])) + also >= 2
        return of_text[enough], of_record[enough]


class EveryGroup:
    """One name from each of a record's groups. A group is a key role, which may hold several names."""

    def __init__(self, records: Offsets, groups: Offsets, names: Offsets, name_count: int) -> None:
        self._width = int(groups.max(initial=0)) + 1
        cells = records * self._width + groups
        self._needed = np.bincount(np.unique(cells) // self._width, minlength=1)
        self._postings = Postings(names, cells, name_count)

    def __call__(self, texts: Offsets, names: Offsets) -> tuple[Offsets, Offsets]:
        found, cells = self._postings.expand(names)
        present = np.unique(texts[found] * len(self._needed) * self._width + cells) // self._width
        keys, counts = np.unique(present, return_counts=True)
        return np.divmod(keys[counts == self._needed[keys % len(self._needed)]], len(self._needed))
