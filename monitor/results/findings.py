"""What the checks conclude."""

from typing import Literal, get_args

from monitor.results.base import Record

Kind = Literal[
    "monitor-failing",
    "run-missing",
    "bad-data",
    "holdout-broken",
    "actuals-late",
    "feedback-loop",
    "reference-optimistic",
    "performance-drop",
    "base-rate-shift",
    "holdout-gap-shrinking",
    "performance-at-risk",
    "feature-drift",
    "score-drift",
    "joint-drift",
    "guardrail-breached",
    "segment-disparity",
    "retraining-stalled",
]
KINDS: tuple[Kind, ...] = get_args(Kind)

Severity = Literal["info", "warning", "critical"]
SEVERITIES: tuple[Severity, ...] = get_args(Severity)  # mildest first

Action = Literal["fix-data", "wait", "recalibrate", "retrain", "rethink-offer", "investigate"]


class Finding(Record):
    """One thing that is wrong. An `info` finding is shown, and never alerts or requests anything."""

    kind: Kind
    severity: Severity
    summary: str  # one plain sentence: what happened, with its evidence
    columns: list[str] = []
    evidence: list[str] = []  # further sentences
    signature: str | None = None  # which rule of this kind fired, such as "unit-change"
    since: str | None = None  # the first run of the change, where it is known
    major: bool = False  # for drift: large enough to retrain for, if it lasts
    lasting: bool = False  # seen in enough runs in a row to act on
    # The diagnosis fills in the rest.
    runbook: str = ""
    action: Action | None = None
    next_step: str | None = None
    retrain: bool = False  # retraining is the remedy
    symptoms: list["Finding"] = []


class Judgement(Record):
    """What one check says of one run. A kind that is neither found nor cleared is unknown."""

    findings: list[Finding] = []
    cleared: list[Kind] = []  # kinds for which the run is evidence of health


class Diagnosis(Record):
    """The run's leading cause, and what to do about it."""

    cause: Kind
    summary: str
    evidence: list[str]
    symptoms: list[Kind]
    action: Action
    next_step: str
