"""Score reports, and the record scorer of Doc2EDAG, whose unit is a role slot and whose records pair up greedily."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import astuple, replace

from eventmill.schemas.documents import Document, Event, Source, Span, Split

Protocol = Literal["strict", "paper"]
_PAPER_SENTENCES, _PAPER_CHARACTERS = 64, 128
Cells = frozenset[tuple[str, str]]  # (role, text)


class Score(Struct, frozen=True):
    """Precision, recall and F1 are percentages."""

    precision: float
    recall: float
    f1: float
    right: int
    predicted: int
    gold: int


_NOTHING = Score(0, 0, 0, 0, 0, 0)


class Trial(Struct, frozen=True):
    """What is scored, and by which rules."""

    split: Split
    gold_source: Source
    protocol: Protocol = "strict"


class Report(Trial, frozen=True, kw_only=True):
    documents: int
    unit: str = "role slots"  # what `micro` and `types` count
    micro: Score
    average_f1: float  # the mean over types
    types: dict[str, Score]
    single: Score = _NOTHING  # documents with at most one gold record
    multi: Score = _NOTHING
    tasks: dict[str, Score] = {}  # the measures of the model's own paper, such as "trigger classification"


def count_slots(predicted: Sequence[Cells], gold: Sequence[Cells]) -> Counter[str]:
    """Right, predicted and gold slots for the records of one type in one document."""
    unused, right = list(gold), 0
    for record in sorted(predicted, key=lambda cells: -len({role for role, _ in cells})):
        if not unused:
            break
        # Two empty roles agree, so the best partner is the one that differs in the fewest roles.
        partner = min(unused, key=lambda cells: len({role for role, _ in cells ^ record}))
        unused.remove(partner)
        right += len(record & partner)
    return Counter(right=right, predicted=sum(map(len, predicted)), gold=sum(map(len, gold)))


def score_counts(counts: Counter[str]) -> Score:
    """From the counts `right`, `predicted` and `gold`."""
    right, predicted, gold = counts["right"], counts["predicted"], counts["gold"]
    rates = right / max(1, predicted), right / max(1, gold), 2 * right / max(1, predicted + gold)
    precision, recall, f1 = (round(100 * rate, 2) for rate in rates)
    return Score(precision, recall, f1, right, predicted, gold)


def _records(events: Iterable[Event]) -> defaultdict[str, list[Cells]]:
    records = defaultdict(list)
    for event in events:
        records[event.type].append(frozenset((a.role, "".join(a.text.split())) for a in event.arguments))
    return records


def make_report(trial: Trial, documents: int, by_type: Mapping[str, Counter[str]], **more: Any) -> Report:
    types = {name: score_counts(by_type[name]) for name in sorted(by_type)}
    average = round(sum(score.f1 for score in types.values()) / max(1, len(types)), 2)
    micro = score_counts(sum(by_type.values(), Counter()))
    return Report(*astuple(trial), documents=documents, micro=micro, average_f1=average, types=types, **more)


def score_documents(pairs: Iterable[tuple[Document, Document]], trial: Trial) -> Report:
    """Score (gold, predicted) pairs."""
    by_type: defaultdict[str, Counter[str]] = defaultdict(Counter)
    single: Counter[str] = Counter()
    multi: Counter[str] = Counter()
    documents = 0
    for document, prediction in pairs:
        documents += 1
        # Nobody knows what is in a sentence that is not labelled, so a prediction there is neither right nor wrong.
        unknown = [sentence for sentence in document.sentences if sentence.label in ("uncertain", "unused")]
        judged = [e for e in prediction.events if not all(any(s.contains(a) for s in unknown) for a in e.arguments)]
        gold, predicted = _records(document.events), _records(judged)
        for name in {*gold, *predicted}:
            counts = count_slots(predicted[name], gold[name])
            by_type[name].update(counts)
            (multi if len(document.events) > 1 else single).update(counts)
    return make_report(trial, documents, by_type, single=score_counts(single), multi=score_counts(multi))


def cut_as_in_papers(document: Document) -> Document:
    """Keep 64 sentences of 128 characters, and only the gold that is mentioned in them. The rest becomes blank."""
    kept = [Span(s.start, min(s.end, s.start + _PAPER_CHARACTERS)) for s in document.sentences[:_PAPER_SENTENCES]]
    text = ""
    for span in kept:
        text = text.ljust(span.start, "\n") + document.text[span.start : span.end]
    events = (
        replace(
            event,
            arguments=tuple(a for a in event.arguments if any(s.contains(m) for m in (a, *a.mentions) for s in kept)),
        )
        for event in document.events
    )
    return replace(document, text=text, events=tuple(events))
