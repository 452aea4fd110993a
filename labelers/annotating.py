"""From verdicts to a labelled document: events, entities and what each sentence is good for."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from eventmill.labelers.candidates import Match, Reason, Scanned, Verdict, directness
from eventmill.labelers.matching import outermost
from eventmill.labelers.plan import Plan
from eventmill.labelers.segmenting import label_by_arguments
from eventmill.schemas.documents import Argument, Document, Entity, Event, Mention, Sentence, Span, stable_hash

NEAR_MISS = "some_names_only"


def drop_duplicates(verdicts: Iterable[Verdict]) -> None:
    """Of events of one type in one place with the same arguments, the first stays."""
    seen = set()
    for verdict in verdicts:
        if not verdict.reason:
            key = (
                verdict.candidate.type,
                frozenset((match.role, span.start, span.end) for match, span in verdict.chosen),
            )
            verdict.reason = Reason.DUPLICATE if key in seen else None
            seen.add(key)


def annotate(plan: Plan, scanned: Scanned, verdicts: Sequence[Verdict]) -> Document:
    accepted = sorted(
        (verdict for verdict in verdicts if not verdict.reason),
        key=lambda verdict: (min(mention.start for _, mention in verdict.chosen), verdict.candidate.record),
    )
    events = tuple(_event(plan, scanned, verdict) for verdict in accepted)
    return replace(
        scanned.document,
        events=events,
        sentences=tuple(_sentences(plan, scanned, verdicts, events)),
        entities=tuple(_entities(plan, events)),
    )


def _event(plan: Plan, scanned: Scanned, verdict: Verdict) -> Event:
    text, order = scanned.document.text, list(plan.schema.types[verdict.candidate.type].roles)
    arguments = [
        Argument(
            mention.start,
            mention.end,
            match.role,
            text[mention.start : mention.end],
            _mentions(scanned, match, mention),
        )
        for match, mention in sorted(verdict.chosen, key=lambda pair: (order.index(pair[0].role), pair[1].start))
    ]
    confidence = None if verdict.confidence is None else round(verdict.confidence, 4)
    return Event(
        verdict.candidate.type, tuple(arguments), verdict.trigger, verdict.candidate.id, confidence, "generated"
    )


def _mentions(scanned: Scanned, match: Match, chosen: Mention) -> tuple[Mention, ...]:
    """Left out are guesses that the event does not rest on, and a name where it is only part of a longer one."""
    sure = [
        mention
        for mention in match.mentions
        if not mention.overlaps(chosen)
        and (directness(mention) == 0 or mention.matcher in ("fuzzy", "short_name", "surname"))
        and not (match.kind == "name" and scanned.is_nested(mention))
    ]
    return tuple(outermost([chosen, *sure]))


def _entities(plan: Plan, events: Sequence[Event]) -> list[Entity]:
    """A value has one type in a document, that of the first role that it fills."""
    owners: dict[Span, int] = {}
    groups: defaultdict[int, set[Mention]] = defaultdict(set)
    types: list[str] = []
    for event in events:
        for argument in event.arguments:
            spans = {Span(mention.start, mention.end): mention for mention in argument.mentions}
            number = next((owners[span] for span in spans if span in owners), len(types))
            if number == len(types):
                types.append(plan.schema.entity_type(event.type, argument.role))
            groups[number].update(mention for span, mention in spans.items() if span not in owners)
            owners = dict.fromkeys(spans, number) | owners
    return [Entity(name, tuple(sorted(groups[number])), "generated") for number, name in enumerate(types)]


def _sentences(plan: Plan, scanned: Scanned, verdicts: Sequence[Verdict], events: Sequence[Event]) -> list[Sentence]:
    if plan.level == "document":
        return label_by_arguments(scanned.sentences, events)
    reasons: dict[Span, str | None] = dict.fromkeys(scanned.near_misses, NEAR_MISS)
    reasons |= {verdict.place: verdict.reason for verdict in verdicts if verdict.reason}
    reasons |= {verdict.place: None for verdict in verdicts if not verdict.reason}
    return [
        Sentence(
            span.start,
            span.end,
            "unused" if span not in reasons else "negative" if reasons[span] else "positive",
            reasons.get(span),
        )
        for span in scanned.sentences
    ]


def thin_negatives(documents: Sequence[Document], ratio: float) -> list[Document]:
    """Keep `ratio` negative sentences for each positive one in train, chosen by hash. Dev and test keep all."""
    sentences = [(d.id, sentence) for d in documents if d.split == "train" for sentence in d.sentences]
    budget = round(ratio * sum(sentence.label == "positive" for _, sentence in sentences))
    negatives = [pair for pair in sentences if pair[1].label == "negative"]
    # Sentences that nearly passed teach the most, so they are the last to go.
    negatives.sort(key=lambda pair: (pair[1].reason == NEAR_MISS, stable_hash(f"{pair[0]}:{pair[1].start}")))
    spare = set(negatives[budget:])
    touched = {document_id for document_id, _ in spare}
    return [
        replace(
            d, sentences=tuple(Sentence(s.start, s.end, "unused") if (d.id, s) in spare else s for s in d.sentences)
        )
        if d.id in touched
        else d
        for d in documents
    ]
