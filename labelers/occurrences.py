"""Which occurrence of each value fills its role: those that lie together and are not part of another name."""

from collections.abc import Callable, Sequence

from eventmill.labelers.candidates import Chosen, Found, Match, count_before
from eventmill.schemas.documents import Mention, Span

Cost = Callable[[Match, Mention, Span], float]
_CENTRES = 8
_NEIGHBOURS = 4
_SHARED_SPAN = 1e6  # any other occurrence is better than one that another role has taken


def choose(found: Found, cost: Cost = lambda match, mention, centre: 0, centres: Sequence[Span] = ()) -> Chosen:
    """Try each centre (by default the occurrences of the rarest value), and take the nearest of each value to it.

    `cost` adds to a mention's distance, in characters.
    """
    if all(len(mentions) == 1 for _, mentions in found):
        return [(match, mentions[0]) for match, mentions in found]
    # Values with little choice go first, and long names before the short ones that they may contain.
    order = sorted(range(len(found)), key=lambda n: (len(found[n][1]), -len(found[n][0].value)))
    best: tuple[float, dict[int, Mention]] | None = None
    for centre in (centres or found[order[0]][1])[:_CENTRES]:
        picked: dict[int, Mention] = {}
        total = 0.0
        for number in order:
            match, mentions = found[number]
            at = count_before(mentions, centre.start)
            taken = [mention for other, mention in picked.items() if found[other][0].kind == match.kind]
            price, picked[number] = min(
                (
                    (mention.gap(centre) + min(map(mention.gap, [centre, *picked.values()]))) / 2
                    + cost(match, mention, centre)
                    + _SHARED_SPAN * any(map(mention.overlaps, taken)),
                    mention,
                )
                for mention in mentions[max(0, at - _NEIGHBOURS) : at + _NEIGHBOURS]
            )
            total += price
        if best is None or total < best[0]:
            best = total, picked
    assert best
    return [(match, best[1][number]) for number, (match, _) in enumerate(found)]


def without_clashes(chosen: Chosen) -> Chosen:
    """In a sentence, one stretch of text cannot be two different names. The longer stays."""
    return [
        (match, mention)
        for match, mention in chosen
        if match.kind != "name"
        or not any(
            rival.kind == "name" and other.overlaps(mention) and other.end - other.start > mention.end - mention.start
            for rival, other in chosen
        )
    ]
