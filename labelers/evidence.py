"""The default strategy: a record is taken to be stated where nearly all of it is present."""

from collections.abc import Sequence

from eventmill.labelers.candidates import Reason, Scanned, Verdict, directness
from eventmill.labelers.occurrences import choose, without_clashes
from eventmill.labelers.plan import Plan


def judge_by_evidence(plan: Plan, batch: Sequence[Scanned]) -> list[list[Verdict]]:
    return [_judge(plan, scanned) for scanned in batch]


def _judge(plan: Plan, scanned: Scanned) -> list[Verdict]:
    verdicts = []
    for candidate in scanned.candidates:
        for place in candidate.places:
            chosen = choose(candidate.found_in(place), lambda _, mention: 1000 * scanned.is_nested(mention))
            chosen = without_clashes(chosen) if plan.level == "sentence" else chosen
            share = sum(1 - directness(mention) / 4 for _, mention in chosen) / len(candidate.matches)
            confidence = share ** (8 if plan.level == "document" else 1)
            if candidate.tied and plan.level == "document":
                confidence = 1.0
            elif len(chosen) < 2:
                confidence = 0.0
            reason = None if confidence >= plan.settings.min_confidence else Reason.LOW_CONFIDENCE
            verdicts.append(Verdict(candidate, place, chosen, confidence, reason))
    kept: list[tuple[Verdict, set[tuple[str, str]]]] = []
    for verdict in sorted(verdicts, key=lambda each: -len(each.chosen)):
        slots = {(match.role, match.value) for match, _ in verdict.chosen}
        if verdict.reason or (verdict.candidate.tied and plan.level == "document"):
            continue
        if any(v.place == verdict.place and v.candidate.type == verdict.candidate.type and slots <= s for v, s in kept):
            verdict.reason = Reason.DUPLICATE
        else:
            kept.append((verdict, slots))
    return verdicts
