"""Running a slow pattern only where a quick one says that it could match."""

import re
from collections.abc import Iterator


def near(pattern: re.Pattern[str], clue: re.Pattern[str], text: str, reach: int) -> Iterator[re.Match[str]]:
    """As `pattern.finditer(text)`, if each match holds a `clue` and, with its lookahead, is within `reach` of it."""
    start = end = 0
    for found in clue.finditer(text):
        if (at := found.start() - reach) > end:
            yield from pattern.finditer(text, start, end)
            start = at
        end = found.end() + reach
    yield from pattern.finditer(text, start, end)
