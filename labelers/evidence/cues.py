"""Finding a type's cues in a sentence."""

import re
from collections.abc import Sequence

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
        self._pattern = re.compile("|".join([*map(re.escape, literal), *["[A-Za-z]{2,}"] * has_words]) or "(?!)", re.I)

    def find(self, sentence: str, offset: int) -> list[FoundCue]:
        return [
            FoundCue(
                offset + found.start(),
                offset + found.end(),
                cue[0] * (_IN_A_NAME if found.start() and found[0][0].isupper() else 1),
                cue[1],
            )
            for found in self._pattern.finditer(sentence)
            if (cue := self._cues.get(stem(found[0])))
        ]

    def is_in(self, sentence: str) -> bool:
        return not self._cues.keys().isdisjoint(map(stem, self._pattern.findall(sentence)))
