"""Turns a run's findings into causes with their symptoms, and says what to do about each."""

from collections.abc import Iterable
from dataclasses import dataclass

from monitor.results.findings import KINDS, SEVERITIES, Action, Diagnosis, Finding, Kind


@dataclass(frozen=True)
class Remedy:
    action: Action
    next_step: str
    explains: tuple[Kind, ...] = ()  # kinds that are only symptoms when found in the same run


@dataclass(frozen=True)
class MixEvidence:
    """What a matured run's actuals say of its estimate."""

    confirms_drop: bool = False  # they are clearly worse than the reference's
    explains_drop: bool = False  # the mix was found to be harder, and they are no worse than it foretold


_DRIFT: tuple[Kind, ...] = ("feature-drift", "score-drift", "joint-drift", "performance-at-risk")
_MODEL: tuple[Kind, ...] = ("performance-drop", "base-rate-shift", "segment-disparity")
_PROGRAMME: tuple[Kind, ...] = ("holdout-gap-shrinking", "guardrail-breached")

REMEDIES: dict[Kind, Remedy] = {
    "monitor-failing": Remedy("investigate", "Run `scorewatch validate`: nothing is watched until this is mended."),
    "run-missing": Remedy("fix-data", "Check the scoring job, and act on the last usable run until it has run."),
    "bad-data": Remedy(
        "fix-data",
        "Fix the data upstream and score the run again. If the change is real, record that with `scorewatch accept`.",
        (*_DRIFT, *_MODEL, *_PROGRAMME, "feedback-loop", "reference-optimistic"),
    ),
    "holdout-broken": Remedy(
        "fix-data",
        "Check how the campaign assigns and excludes the holdout. Results for the windows it touches are withheld.",
        (*_MODEL, *_PROGRAMME, "feedback-loop"),
    ),
    "actuals-late": Remedy("wait", "Check the job that loads the actuals. Results follow once they arrive."),
    "feedback-loop": Remedy(
        "retrain",
        "Cap offers for each customer, and retrain with past offers as a feature.",
        (*_DRIFT, "holdout-gap-shrinking", "segment-disparity"),
    ),
    "reference-optimistic": Remedy(
        "investigate",
        "Look for a leaked feature, and score the reference out-of-sample. The model has not decayed.",
        ("performance-at-risk",),
    ),
    "performance-drop": Remedy(
        "retrain",
        "Retrain on data since the change; `scorewatch retrain list` shows the request.",
        ("base-rate-shift", "segment-disparity", "performance-at-risk"),
    ),
    "base-rate-shift": Remedy(
        "recalibrate",
        "Recalibrate the scores and revisit the threshold. The ranking holds, so there is no need to retrain.",
        ("segment-disparity",),
    ),
    "holdout-gap-shrinking": Remedy(
        "rethink-offer", "Review the offer, and target those whom it persuades, with an uplift model."
    ),
    "performance-at-risk": Remedy(
        "wait",
        "See which customers are new to the mix, and wait for actuals to confirm the drop before retraining.",
        ("joint-drift",),
    ),
    "feature-drift": Remedy(
        "wait",
        "Ask the column's owner whether the change is real. Retraining is requested if it is major and lasts.",
        ("joint-drift", "segment-disparity"),
    ),
    "score-drift": Remedy(
        "wait",
        "Check that the scoring job is unchanged, and that the number of flagged rows still fits the capacity.",
        ("segment-disparity",),
    ),
    "joint-drift": Remedy("investigate", "Check the joins that bring the named columns together."),
    "guardrail-breached": Remedy(
        "rethink-offer", "Review the action with the programme's owner: it has a side effect."
    ),
    "segment-disparity": Remedy("investigate", "Review the named segment's offers and errors with the model's owner."),
    "retraining-stalled": Remedy("investigate", "Check the retraining job, or cancel the request."),
}

_RETRAIN_FOR_DRIFT = "Retrain on data since the change, which is major and has lasted."
_RETRAIN_FOR_MIX = "Retrain on the new mix of customers: the actuals confirm the drop."
# These are views of one shift in the population. Each is listed, and the first that is found alerts for all.
ONE_INCIDENT: tuple[Kind, ...] = ("performance-at-risk", "feature-drift", "score-drift")


def diagnose(findings: Iterable[Finding], mix: MixEvidence | None = None) -> tuple[list[Finding], Diagnosis | None]:
    """The causes, worst first, each holding its symptoms; and the diagnosis from the first."""
    found, mix = sorted(findings, key=lambda finding: KINDS.index(finding.kind)), mix or MixEvidence()
    found.sort(key=lambda finding: (finding.signature == "loses-money", mix.explains_drop and finding.kind in _MODEL))
    causes: list[Finding] = []
    for finding in found:  # causes stand before their symptoms
        if cause := next((cause for cause in causes if _explains(cause, finding, mix)), None):
            cause.symptoms.append(finding)
        else:
            causes.append(with_remedy(finding, drop_confirmed=mix.confirms_drop))
    causes.sort(key=lambda cause: -SEVERITIES.index(cause.severity))
    if not causes or (first := causes[0]).severity == "info":
        return causes, None
    assert first.action and first.next_step
    return causes, Diagnosis(
        cause=first.kind,
        summary=first.summary,
        evidence=first.evidence,
        symptoms=[symptom.kind for symptom in first.symptoms],
        action=first.action,
        next_step=first.next_step,
    )


def _explains(cause: Finding, other: Finding, mix: MixEvidence) -> bool:
    if cause.severity == "info":
        return False
    if cause.kind == "performance-at-risk" and other.kind in _MODEL:
        return mix.explains_drop
    if cause.kind in ("performance-drop", "performance-at-risk") and other.signature == "loses-money":
        return True  # the offers work as well as ever, and go to the wrong people
    return other.kind in REMEDIES[cause.kind].explains


def with_remedy(finding: Finding, *, drop_confirmed: bool = False) -> Finding:
    remedy = REMEDIES[finding.kind]
    action, next_step = remedy.action, remedy.next_step
    if finding.kind in ("feature-drift", "score-drift") and finding.major and finding.lasting:
        action, next_step = "retrain", _RETRAIN_FOR_DRIFT
    elif finding.kind == "performance-at-risk" and finding.lasting and drop_confirmed:
        action, next_step = "retrain", _RETRAIN_FOR_MIX
    retrain = finding.severity != "info" and (action == "retrain" or finding.kind == "holdout-gap-shrinking")
    return finding.model_copy(update={"action": action, "next_step": next_step, "retrain": retrain, "symptoms": []})


def incidents(causes: list[Finding]) -> list[Finding]:
    """The causes as on-call should get them: one for each incident."""
    related = [cause for cause in causes if cause.kind in ONE_INCIDENT and cause.severity != "info"]
    if not related:
        return causes
    first, *rest = sorted(related, key=lambda cause: ONE_INCIDENT.index(cause.kind))
    merged = first.model_copy(update={"symptoms": [*first.symptoms, *rest]})
    return [merged if cause is first else cause for cause in causes if cause not in rest]
