"""The findings that call for retraining, and still stand."""

from sqlalchemy import Connection

from monitor.checks.diagnosis import incidents
from monitor.config.settings import Settings
from monitor.results.retraining import Reason, Request
from monitor.store import alerts, runs


def standing(connection: Connection, settings: Settings, model: str, champion: str) -> list[Reason]:
    """A finding stands while its alert is unresolved. Only the present champion's sound runs count."""
    reasons: dict[str, Reason] = {}
    for alert in alerts.listed(connection, settings, model):
        run = runs.find(connection, model, alert.run) if alert.run else None
        if run is None or run.version != champion or "bad-data" in run.found:
            continue
        for incident in incidents(runs.result(connection, model, run.key).findings):
            # Views of one shift in the population share an alert, and any of them may be the one that asks.
            for finding in (incident, *incident.symptoms) if incident.kind == alert.kind else ():
                if finding.retrain:
                    reasons[finding.kind] = Reason(
                        **finding.model_dump(include={"kind", "summary", "evidence", "columns", "signature"}),
                        run=run.key,
                        scored_at=run.scored_at,
                        since=finding.since or alert.first_run,
                    )
    return list(reasons.values())


def is_retracted(connection: Connection, request: Request) -> bool:
    """As after corrected labels, mended data or another diagnosis. A reason such as the schedule always stands."""
    return all(
        reason.run
        and runs.find(connection, request.model, reason.run)
        and all(cause.kind != reason.kind for cause in runs.result(connection, request.model, reason.run).findings)
        for reason in request.reasons
    )


def is_new(reason: Reason, answered: list[Reason]) -> bool:
    """Whether it comes from a later run than a closed request's reason of its kind."""
    return not any(
        old.kind == reason.kind and old.scored_at and reason.scored_at and reason.scored_at <= old.scored_at
        for old in answered
    )


def joined(reasons: list[Reason], found: list[Reason]) -> list[Reason]:
    """One reason of each kind: its newest evidence, and the start of the change as first seen."""
    by_kind = {reason.kind: reason for reason in reasons}
    for reason in found:
        since = by_kind.get(reason.kind, reason).since or reason.since
        by_kind[reason.kind] = reason.model_copy(update={"since": since})
    return list(by_kind.values())
