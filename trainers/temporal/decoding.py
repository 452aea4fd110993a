"""From a document's probabilities to its events and links."""

from collections.abc import Mapping, Sequence

import numpy as np
from msgspec.structs import replace

from eventmill.schemas.documents import Document, Event, TimeLink, Trigger
from eventmill.trainers.temporal.config import TemporalConfig
from eventmill.trainers.temporal.examples import BEGINS, CONTINUES
from eventmill.trainers.temporal.inference import Floats, Scores, best_labels
from eventmill.trainers.temporal.rules import LABELS, NONE, VAGUE, Flags, Rules
from eventmill.trainers.temporal.windows import Layout
from eventmill.trainers.tokens import Integers

EVENT_TYPE = "event"


def candidates(chances: Floats, sentences: Integers, config: TemporalConfig) -> Integers:
    """The words that may be linked: in each sentence, the likeliest of those over the threshold."""
    words = np.flatnonzero(chances > min(config.candidate_threshold, config.event_threshold))
    words = words[np.lexsort((-chances[words], sentences[words]))]
    ranks = np.arange(len(words)) - sentences[words].searchsorted(sentences[words])
    return np.sort(words[ranks < config.sentence_candidates])


def joint_scores(chances: Floats, pairs: Integers, links: Floats, config: TemporalConfig) -> Scores:
    links = np.maximum(links, config.vague_floor * (np.arange(len(LABELS)) == VAGUE))
    return Scores(2 * config.event_scale * (chances - config.event_threshold), pairs, links)


def decide(scores: Scores, rules: Rules, config: TemporalConfig) -> tuple[Flags, Integers]:
    if config.inference == "map" or (not config.inference and config.variant == "structured"):
        return best_labels(scores, rules)
    events, labels = scores.events > 0, scores.links.argmax(1)
    return events, np.where(events[scores.pairs].all(1), labels, NONE)


def found_events(text: str, layout: Layout, tags: Floats, words: Integers) -> list[Event]:
    """A trigger runs on over the words of its sentence that continue it."""
    goes_on = np.append((tags[1:].argmax(1) == CONTINUES) & (np.diff(layout.sentences) == 0), False)
    goes_on[words[words > 0] - 1] = False
    stops = np.flatnonzero(~goes_on)
    starts, ends = layout.starts[words].tolist(), layout.ends[stops[stops.searchsorted(words)]].tolist()
    return [
        Event(EVENT_TYPE, (), Trigger(start, end, text[start:end]), None, round(chance, 4), "predicted")
        for start, end, chance in zip(starts, ends, tags[words, BEGINS].tolist(), strict=True)
    ]


def with_links(
    document: Document, events: Sequence[Event], numbers: Mapping[int, int], scores: Scores, labels: Integers
) -> Document:
    """`numbers` gives the event that begins on a word."""
    links = (
        TimeLink(LABELS[label], numbers[i], numbers[j], round(chances[label], 4), "predicted")
        for (i, j), chances, label in zip(scores.pairs.tolist(), scores.links.tolist(), labels.tolist(), strict=True)
        if label != NONE
    )
    return replace(document, events=tuple(events), time_links=tuple(links))
