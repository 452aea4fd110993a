"""The last step for a batch of scanned documents: decide by the chosen strategy, and label."""

from collections.abc import Sequence

from eventmill.labelers.annotating import annotate, drop_duplicates, thin_negatives
from eventmill.labelers.candidates import Scanned
from eventmill.labelers.evidence import judge_by_evidence
from eventmill.labelers.outcomes import Outcomes
from eventmill.labelers.paper_rules import judge_by_rules
from eventmill.labelers.plan import Plan
from eventmill.schemas.documents import Document


def label_batch(plan: Plan, batch: Sequence[Scanned], outcomes: Outcomes) -> list[Document]:
    """Returns the documents that have something to learn from."""
    judge = judge_by_evidence if plan.settings.strategy == "evidence" else judge_by_rules
    documents = []
    for scanned, verdicts in zip(batch, judge(plan, batch), strict=True):
        drop_duplicates(verdicts)
        for verdict in verdicts:
            found = [match for match, _ in verdict.chosen]
            confidence = -1 if verdict.confidence is None else verdict.confidence
            outcomes.note(verdict.candidate, scanned.document.id, found, verdict.reason, confidence)
        documents.append(annotate(plan, scanned, verdicts))
    if plan.level == "document":
        return [document for document in documents if document.events]
    thinned = thin_negatives(documents, plan.settings.negative_ratio)
    return [document for document in thinned if any(s.label in ("positive", "negative") for s in document.sentences)]
