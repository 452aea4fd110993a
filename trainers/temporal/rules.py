"""The constraints on a document's events and links."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from eventmill.schemas.time_order import TIME_LABELS, sound_triangles
from eventmill.trainers.tokens import Integers

Flags = NDArray[np.bool_]
Transitivity = Literal["sound", "paper", "off"]
Consistency = Literal["both", "links"]
LABELS = (*TIME_LABELS, "NONE")
VAGUE, NONE = LABELS.index("VAGUE"), LABELS.index("NONE")

# The paper's tables: two labels, and those that they allow on the third side. N stands for IS_INCLUDED.
_LETTERS = "BAINSV"
_WITH_INTERVALS = (
    "BB:B BI:BIV BN:BNV BV:BINV AA:A AI:AIV AN:ANV AV:AINV IB:BIV IA:AIV II:I IV:BAIV NB:BNV NA:ANV NN:N NV:BANV "
    "SS:S VB:BINV VA:AINV VI:BAIV VN:BANV VV:V"
)
_WITH_POINTS = "BB:B AA:A SS:S BV:BV VB:BV AV:AV VA:AV"


@dataclass(frozen=True, slots=True)
class Rules:
    allowed: Flags  # [labels of (i, j), of (j, k), of (i, k)] for i < j < k, NONE included
    usable: Flags  # [labels]: those that may join two events


def make_rules(known: Sequence[str], transitivity: Transitivity, consistency: Consistency) -> Rules:
    """A link always needs two events. With `both`, two events that are a candidate pair also need a link."""
    allowed = np.ones((len(LABELS),) * 3, dtype=bool)
    if transitivity == "sound":
        for sides in product(range(NONE), repeat=3):
            allowed[sides] = tuple(LABELS[side] for side in sides) in sound_triangles()
        allowed[:NONE, :NONE, NONE] = allowed[:NONE, :NONE, :NONE].all(2)
    elif transitivity == "paper":
        for entry in (_WITH_INTERVALS if {"INCLUDES", "IS_INCLUDED"} & {*known} else _WITH_POINTS).split():
            allowed[_LETTERS.index(entry[0]), _LETTERS.index(entry[1])] = [at in entry[3:] for at in f"{_LETTERS}-"]
    return Rules(allowed, np.array([*(label in known for label in TIME_LABELS), consistency == "links"]))


def triangles(pairs: Integers) -> Integers:
    """[triangles, 3]: the rows of `pairs` that are (i, j), (j, k) and (i, k)."""
    later: defaultdict[int, dict[int, int]] = defaultdict(dict)
    for row, (i, j) in enumerate(pairs.tolist()):
        later[i][j] = row
    found = [
        (ij, jk, own[k])
        for own in later.values()
        for j, ij in own.items()
        for k, jk in later.get(j, {}).items()
        if k in own
    ]
    return np.array(found, dtype=np.int64).reshape(-1, 3)


def broken(rules: Rules, sides: Integers, labels: Integers) -> Flags:
    """Which of the triangles `sides` the labels break."""
    return ~rules.allowed[*labels[sides].T]
