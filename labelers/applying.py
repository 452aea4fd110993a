"""The last step for scanned documents: decide by the chosen strategy, and label."""

from collections.abc import Sequence

from eventmill.labelers.annotating import annotate, as_event, drop_duplicates, thin_negatives
from eventmill.labelers.candidates import Reason, Scanned, Verdict
from eventmill.labelers.evidence import judging, verifying
from eventmill.labelers.evidence.cues import CueFinder
from eventmill.labelers.evidence.fitting import Fit
from eventmill.labelers.evidence.weighing import Weigher
from eventmill.labelers.outcomes import Outcomes
from eventmill.labelers.paper_rules import judge_by_rules
from eventmill.labelers.plan import Filter, Plan
from eventmill.schemas.documents import Document
from eventmill.schemas.errors import users_code

_STRONG_CUE = 0.6


class Labeller:
    """`fit` is None under the papers' strategies, which fit nothing."""

    def __init__(self, plan: Plan, fit: Fit | None, keep: Filter | None = None) -> None:
        self._plan, self._keep = plan, keep
        self._weigher = Weigher(fit, plan.level) if fit else None
        cues = [cue for about in fit.types.values() for cue in about.cues] if fit else []
        self._strong_cues = CueFinder([cue for cue in cues if cue.weight >= _STRONG_CUE and cue.share])
        self.outcomes = Outcomes()

    def label(self, batch: Sequence[Scanned]) -> list[Document]:
        """Returns the documents that have something to learn from."""
        plan, documents = self._plan, []
        for scanned, verdicts in zip(batch, self.judge(batch), strict=True):
            for verdict in verdicts:
                found = [match for match, _ in verdict.chosen]
                self.outcomes.note(verdict.candidate, scanned.document.id, found, verdict.reason, verdict.confidence)
            documents.append(annotate(plan, scanned, verdicts, self._strong_cues.is_in))
        if plan.level == "document":
            return [document for document in documents if document.events or document.relations]
        thinned = thin_negatives(documents, plan.settings.negative_ratio)
        return [document for document in thinned if any(s.label != "unused" for s in document.sentences)]

    def judge(self, batch: Sequence[Scanned]) -> list[list[Verdict]]:
        """Each document's verdicts, with the reasons against those that are no events."""
        judged = self._weigh(self._weigher, batch) if self._weigher else judge_by_rules(self._plan, batch)
        for scanned, verdicts in zip(batch, judged, strict=True):
            if self._weigher:
                judging.decide(self._plan, verdicts)
            self._filter(scanned, verdicts)
            drop_duplicates(verdicts)
        return judged

    def _weigh(self, weigher: Weigher, batch: Sequence[Scanned]) -> list[list[Verdict]]:
        plan = self._plan
        judged = [
            [
                judging.with_confidence(plan.level, *weigher.weigh(scanned, c, place))
                for c in scanned.candidates
                for place in c.places
            ]
            for scanned in batch
        ]
        if plan.settings.verify:
            flat = [(scanned, verdict) for scanned, verdicts in zip(batch, judged, strict=True) for verdict in verdicts]
            verifying.verify(verifying.load_entailment(plan.settings.verify), plan.schema, flat)
        return judged

    def _filter(self, scanned: Scanned, verdicts: Sequence[Verdict]) -> None:
        for verdict in verdicts:
            if self._keep and not verdict.reason:
                event = as_event(self._plan, scanned, verdict)
                with users_code("filter", scanned.document.id):
                    verdict.reason = None if self._keep(event, scanned.document) else Reason.FILTERED
