"""The first stage of a run: scan it, and give the gate's verdict."""

from datetime import UTC, datetime

from sqlalchemy import Connection

from monitor.checks.gate import judge_run
from monitor.pipeline import missing_runs
from monitor.pipeline.history import Track
from monitor.pipeline.job import Job, digest
from monitor.pipeline.profiles import References
from monitor.pipeline.scanning.scan import Scan, scan_settings
from monitor.results.gate import Acceptance, GateVerdict
from monitor.retraining import champion
from monitor.stats.summary import Summary
from monitor.store import acceptances, audit, evaluations, runs, snapshots, state
from monitor.store.runs import REFERENCE, Run
from monitor.store.schema import encode

GATE = Track("scan", Summary, "gate", GateVerdict)
_EARLIER_RUNS = 36


def scan_settings_digest(job: Job) -> str:
    return job.settings_digest("scan", scan_settings(job.model))


def scan_basis(settings: str, references: References, run: Run) -> str:
    return digest(settings, run.fingerprint, [references.digest(version) for version in run.versions])


def gate_basis(job: Job, run: Run, previous: Run | None, accepted: list[Acceptance]) -> str:
    """Chained to the run before, so that a change to one run makes all later ones due."""
    own = [(each.column, each.reason) for each in accepted if each.run == run.key]
    return digest(job.policy, run.scored_at, run.bases.get("summaries"), own, previous and previous.bases.get("gate"))


def store_scan(job: Job, tx: Connection, references: References, run: Run, scanned: Scan) -> None:
    rows = {version: summary.rows for version, summary in scanned.summaries.items()}
    is_newest = all(each.position <= run.position for each in runs.listed(tx, run.model, last=1, judged=True))
    run.version = champion.champion_of_run(tx, job.settings, job.model, run, rows, is_newest, job.step_time)
    if is_newest:
        missing_runs.set_empty(job, tx, None)
    if run.gate is None:
        record_decision(job, tx)
        run.decision = champion.decision_in_force(tx, job.model, run.champion).model_dump()
    for version in set(run.versions) - set(rows):
        del run.bases[REFERENCE + version]
        evaluations.withdraw(tx, run, version)

    run.fingerprint, run.still_since, run.scanned_at = scanned.fingerprint, None, datetime.now(UTC)
    run.rows = rows[run.champion]
    run.bases |= {REFERENCE + version: references.digest(version) for version in sorted(rows)}
    run.bases["rows"] = scanned.fingerprint
    run.bases["scan"] = scan_basis(scan_settings_digest(job), references, run)
    run.bases["summaries"] = digest(run.bases["scan"], [encode(scanned.summaries[version]) for version in sorted(rows)])
    for version, summary in scanned.summaries.items():
        evaluations.append(tx, run, "scan", version, run.bases["scan"], summary)
    snapshots.replace(tx, run, scanned.snapshot)


def judge(job: Job, tx: Connection, references: References, run: Run) -> None:
    """From stored summaries alone."""
    earlier = runs.listed(tx, run.model, before=run, last=_EARLIER_RUNS, judged=True)
    accepted = [each for each in acceptances.in_force(tx, run.model) if (each.scored_at, each.run) <= run.position]
    run.bases["gate"] = gate_basis(job, run, earlier[-1] if earlier else None, accepted)
    if (key := runs.last_usable(tx, run)) and all(each.key != key for each in earlier):
        earlier = [*filter(None, [runs.find(tx, run.model, key)]), *earlier]

    for (_, _, version), payload in evaluations.payloads(tx, run.model, [run.key], ["scan"]).items():
        profiled_as = references.stored_digest(version)
        if run.bases[REFERENCE + version] != profiled_as and run.gate:
            continue  # counted against an older profile, and its rows are gone: the old verdict stands
        comparable = [each for each in earlier if each.bases.get(REFERENCE + version) == profiled_as]
        current = job.seen(run, job.decoded(Summary, payload))
        history = GATE.judged(job, tx, comparable, version)
        verdict = judge_run(job.model, references.profile(version), current, history, accepted)
        evaluations.append(tx, run, "gate", version, run.bases["gate"], verdict)
        if version == run.champion:
            run.gate = verdict.gate


def record_decision(job: Job, tx: Connection) -> None:
    """Notes in the audit log when the configured threshold or prices have changed."""
    name, values = job.model.name, job.model.decision.model_dump()
    if (before := state.get(tx, name, "decision")) == values:
        return
    state.keep(tx, name, "decision", values)
    if before:
        changes = ", ".join(f"{key} from {before[key]} to {new}" for key, new in values.items() if new != before[key])
        summary = f"Changed {changes.replace('None', 'unset')}."
        audit.record(tx, job.now, name, "configuration", "decision.changed", summary, before=before, after=values)
