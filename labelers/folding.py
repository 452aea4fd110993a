"""Folding: the form in which two spellings of a name are equal, with a way back to the original offsets.

Case, width, accents, spacing and punctuation vanish, and traditional characters become simplified. Each run of letters
or of digits stands between single spaces, so a plain substring search respects word boundaries. Chinese characters
need none, and a line break between them is lost.
"""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eventmill.labelers.segmenting import IS_HAN

Offsets = NDArray[np.int64]

# A character's class rides in the top byte of its folded code point.
_LETTER, _DIGIT, _SINGLE, _SEPARATOR, _RESIZED, _UNSEEN = range(6)
_CLASS_SHIFT = 24
_TABLE = np.full(0x110000, _UNSEEN << _CLASS_SHIFT, dtype=np.uint32)
_BETWEEN_TEXTS = "\0"
_RESPELLED = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe", "&": " and "})


@cache
def _fold_character(character: str) -> tuple[int, ...]:
    category = unicodedata.category(character)
    if category in ("Mn", "Cf"):
        return ()
    # Decomposing would turn `10²` and `①` into digits, and `Acme™` into one word.
    plain = character if category in ("No", "So") else unicodedata.normalize("NFKD", character)
    if IS_HAN.fullmatch(plain):
        plain = _simplifier().convert(plain)
    kept = [piece for piece in plain.casefold().translate(_RESPELLED) if unicodedata.category(piece) != "Mn"]
    return tuple(ord(piece) | _classify(piece) << _CLASS_SHIFT for piece in kept)


@cache
def _simplifier() -> Any:
    import opencc

    return opencc.OpenCC("t2s")


def _classify(character: str) -> int:
    category = unicodedata.category(character)
    if category == "Nd":
        return _DIGIT
    if category[0] in "LM" and category != "Lm":
        return _SINGLE if ord(character) >= 0x2E80 else _LETTER
    return _SINGLE if category[0] == "N" or character in "+#" + _BETWEEN_TEXTS else _SEPARATOR


@dataclass(frozen=True, slots=True)
class Folded:
    """Several texts folded into one string. Positions in it lead back to (text number, offset)."""

    text: str
    places: Offsets  # where each kept character stands in `text`
    origins: Offsets  # and where it stood in the joined originals
    starts: Offsets  # where each original starts in the joined originals, and one more at the end

    def original(self, starts: Offsets, ends: Offsets) -> tuple[Offsets, Offsets, Offsets]:
        """Text numbers, starts and ends in the originals, for spans of `text`."""
        first = self.origins[np.searchsorted(self.places, starts)]
        last = self.origins[np.searchsorted(self.places, ends) - 1]
        numbers = np.searchsorted(self.starts, first, side="right") - 1
        return numbers, first - self.starts[numbers], last + 1 - self.starts[numbers]

    def bounds(self) -> list[int]:
        """Text `n` is folded between the marks at `bounds[n]` and `bounds[n + 1]`."""
        marks: list[int] = self.places[np.searchsorted(self.origins, self.starts - 1)].tolist()
        return marks

    def pieces(self) -> list[str]:
        marks = self.bounds()
        return [self.text[left + 1 : right] for left, right in pairwise(marks)]


def fold_together(texts: Sequence[str]) -> Folded:
    joined = _BETWEEN_TEXTS.join(["", *texts, ""])
    raw = np.frombuffer(joined.encode("utf-32-le", "surrogatepass"), dtype=np.uint32)
    packed = _TABLE.take(raw)
    if packed.max() >> _CLASS_SHIFT == _UNSEEN:
        for code in np.unique(raw[packed >> _CLASS_SHIFT == _UNSEEN]).tolist():
            pieces = _fold_character(chr(code))
            _TABLE[code] = pieces[0] if len(pieces) == 1 else _RESIZED << _CLASS_SHIFT
        packed = _TABLE.take(raw)
    sources = None
    if (resized := np.flatnonzero(packed == _RESIZED << _CLASS_SHIFT)).size:
        replacements = [_fold_character(joined[at]) for at in resized.tolist()]
        widths = np.ones(len(raw), dtype=np.intp)
        widths[resized] = [len(pieces) for pieces in replacements]
        sources = np.repeat(np.arange(len(raw)), widths)
        packed = packed.take(sources)
        packed[packed == _RESIZED << _CLASS_SHIFT] = [piece for pieces in replacements for piece in pieces]

    kept = np.flatnonzero(packed < _SEPARATOR << _CLASS_SHIFT)
    packed = packed.take(kept)
    classes = (packed >> _CLASS_SHIFT).astype(np.uint8)
    in_word = classes <= _DIGIT
    steps = np.zeros(len(kept), dtype=np.uint8)
    steps[1:] = (in_word[1:] | in_word[:-1]) & ((classes[1:] != classes[:-1]) | (np.diff(kept) > 1))
    steps[1:] += 1
    places = np.cumsum(steps, dtype=np.int64)
    codes = np.full(places[-1] + 1, ord(" "), dtype=np.uint32)
    codes[places] = packed & ((1 << _CLASS_SHIFT) - 1)
    starts = np.cumsum([1, *(len(text) + 1 for text in texts)])
    origins = kept if sources is None else sources.take(kept)
    return Folded(str(codes.data, "utf-32-le"), places, origins, starts)


@lru_cache(maxsize=1 << 16)
def fold(text: str) -> str:
    return fold_together([text]).pieces()[0]


def is_dropped(character: str) -> bool:
    """Whether folding leaves nothing of a character."""
    return all(piece >> _CLASS_SHIFT == _SEPARATOR for piece in _fold_character(character))
