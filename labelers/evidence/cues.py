"""Finding a type's cues in a sentence."""

import re
from collections.abc import Sequence
from itertools import compress, count

from eventmill.labelers.evidence.words import stem
from eventmill.schemas.documents import Span
from eventmill.schemas.runs import Cue

_IN_A_NAME = 0.7  # what a capitalised cue is worth inside a sentence: "Academy Award" tells, "Star Wars" does not


class FoundCue(Span, frozen=True):
    weight: float
    rank: int  # its place in the lexicon


class CueFinder:
    """English words match by stem; Chinese words and phrases match as they are written."""

    def __init__(self, cues: Sequence[Cue]) -> None:
        self._cues = {stem(cue.word): (cue.weight, rank) for rank, cue in reversed(list(enumerate(cues)))}
        literal = sorted((cue.word for cue in cues if not re.fullmatch("[A-Za-z]+", cue.word)), key=len, reverse=True)
        has_words = len(literal) < len(cues)
        words = "|".join([*map(re.escape, literal), *["[A-Za-z]{2,}"] * has_words]) or "(?!)"
        self._pattern = re.compile(f"({words})", re.I if any(word.lower() != word.upper() for word in literal) else 0)

    def find(self, sentence: str, offset: int) -> list[FoundCue]:
        pieces = self._pattern.split(sentence)  # the words, and what stands between them
        found, start, passed = [], 0, 0
        for at in compress(count(1, 2), map(self._cues.__contains__, map(stem, pieces[1::2]))):
            word, start, passed = pieces[at], start + len("".join(pieces[passed:at])), at
            weight, rank = self._cues[stem(word)]
            weight *= _IN_A_NAME if start and word[0].isupper() else 1
            found.append(FoundCue(offset + start, offset + start + len(word), weight, rank))
        return found

    def is_in(self, sentence: str) -> bool:
        return not self._cues.keys().isdisjoint(map(stem, self._pattern.findall(sentence)))
