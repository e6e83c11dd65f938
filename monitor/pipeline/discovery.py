"""Finds new and changed runs, and decides which of them are complete."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy import Connection

from monitor.config.datasets import Dataset
from monitor.errors import InputError
from monitor.pipeline.job import Job, digest
from monitor.pipeline.lease import SupersededError
from monitor.pipeline.results import save_result
from monitor.pipeline.scanning.scan import fingerprint_run, only_lost_rows
from monitor.sources.datasets import change_token
from monitor.sources.files import unfinished
from monitor.sources.runs import RunRef, list_runs
from monitor.store import runs, snapshots, state
from monitor.store.runs import Run

OLD_ENOUGH = timedelta(days=2)  # a run this old when first seen is taken as complete
# When the source has changed, the newest runs are read again up to these limits. Older ones rely on their marks.
_REREAD_ROWS = 1_000_000
_REREAD_RUNS = 12
_CANNOT_TELL = "unknown "


def token_of(job: Job, *datasets: Dataset | None) -> str:
    """Changes when the datasets may have. Where the source cannot tell, that is hourly for a poll, and else always."""
    tokens = [change_token(job.source, each) for each in datasets if each]
    if None in tokens:
        return _CANNOT_TELL + (f"{datetime.now(UTC):%F %H}" if job.polling else datetime.now(UTC).isoformat())
    return digest(tokens)


def discover(job: Job) -> None:
    """Brings the stored runs up to date with the source. One that is left without `still_since` is complete."""
    model = job.model
    with job.store.read() as connection:
        known = {run.key: run for run in runs.listed(connection, model.name)}
        last_token = state.get(connection, model.name, "source-token")
        absent = state.get(connection, model.name, "absent") or {}
    token = token_of(job, model.predictions, model.runs) + job.policy
    moved = token != last_token

    # Postgres reports a change some seconds late. A poll can wait for that; a single call looks for itself.
    refs = []
    if moved or token.startswith(_CANNOT_TELL) or not (job.polling or model.predictions.file):
        marks = {key: RunRef(key, run.scored_at, run.mark) for key, run in known.items() if run.mark}
        # New settings, such as another time zone, may date the known runs differently.
        refs = list_runs(job.source, model, marks if str(last_token).endswith(job.policy) else {})
    visible = [ref for ref in refs if not (job.horizon and ref.time and ref.time > job.horizon)]
    suspects = _suspects(list(known.values())) if moved else set()

    changed: dict[str, Run] = {}
    for place, ref in enumerate(visible):
        if absent.get(ref.key) == ref.mark:
            continue
        if ref.key not in known:
            changed[ref.key] = _first_sight(job, ref, place, is_last=ref is visible[-1])
        elif ref.mark != known[ref.key].mark or ref.time not in (None, known[ref.key].scored_at) or ref.key in suspects:
            changed[ref.key] = _second_look(job, known[ref.key], ref)
    for run in known.values():
        if run.still_since and run.key not in changed and job.now - run.still_since >= model.predictions.settle:
            changed[run.key] = _second_look(job, run, RunRef(run.key, run.scored_at, run.mark or ""))

    changed = {key: run for key, run in changed.items() if run != known.get(key)}
    if changed or moved:
        with job.write() as tx:
            for run in sorted(changed.values(), key=lambda run: run.position):
                if runs.find(tx, model.name, run.key) != known.get(run.key):
                    raise SupersededError
                save_result(job, tx, run)
            state.keep(tx, model.name, "source-token", token if len(visible) == len(refs) else job.policy)


def new_run(job: Job, ref: RunRef, place: int = 0) -> Run:
    """A run whose key is no time, and which has no time column, is dated by when it is first seen."""
    actuals = job.model.actuals
    if ref.time is None and actuals and actuals.event_time:
        raise InputError(
            f"The run {ref.key!r} has no time, so events cannot be matched to it. "
            f"Set `time` under [models.{job.model.name}.predictions]."
        )
    return Run(job.model.name, ref.key, ref.time or job.now + timedelta(microseconds=place), ref.mark)


def note_absent(tx: Connection, run: Run) -> None:
    """For an old run that the log lists and whose rows were pruned, so that it is not looked for again."""
    state.keep(tx, run.model, "absent", (state.get(tx, run.model, "absent") or {}) | {run.key: run.mark})


def _first_sight(job: Job, ref: RunRef, place: int, is_last: bool) -> Run:
    run = new_run(job, ref, place)
    is_outnumbered = ref.time is None and ref.key.isdigit() and not is_last
    if job.model.runs or is_outnumbered or not job.model.predictions.settle or (ref.time and _is_old(job, run)):
        return run
    return replace(run, fingerprint=fingerprint_run(job.source, job.model, ref.key), still_since=job.now)


def _is_old(job: Job, run: Run) -> bool:
    """Looking back with --as-of does not make a run's writer active again."""
    return max(job.now, datetime.now(UTC)) - run.scored_at > OLD_ENOUGH


def _suspects(known: list[Run]) -> set[str]:
    chosen, rows = {run.key for run in known if run.still_since}, 0
    for run in reversed([run for run in known if run.is_judged][-_REREAD_RUNS:]):
        if rows < _REREAD_ROWS or run.gate == "block":
            chosen.add(run.key)
            rows += run.rows or 0
    return chosen


def _second_look(job: Job, stored: Run, ref: RunRef) -> Run:
    settle = job.model.predictions.settle
    run = replace(stored, mark=ref.mark, bases=dict(stored.bases))
    fingerprint = fingerprint_run(job.source, job.model, run.key)
    if run.gate and fingerprint != run.bases["rows"] and _has_vanished(job, run, fingerprint):
        return replace(run, fingerprint=run.bases["rows"], still_since=None)

    run.scored_at = ref.time or run.scored_at
    if fingerprint == run.fingerprint:
        has_settled = run.still_since and job.now - run.still_since >= settle
        if has_settled and not unfinished(job.source, job.model.predictions):  # which may hold more of its rows
            run.still_since = None
        if "bad-data" in run.found or ref.mark != stored.mark:
            run.bases.pop("scan", None)  # features may have been mended under the same scores
        return run

    is_logged_again = bool(job.model.runs) and ref.mark != stored.mark
    is_rewritten = rows_in(fingerprint) == rows_in(run.fingerprint) and _is_old(job, run)
    is_complete = not settle or is_logged_again or (not run.still_since and (is_rewritten or not run.fingerprint))
    return replace(run, fingerprint=fingerprint, still_since=None if is_complete else job.now)


def _has_vanished(job: Job, run: Run, fingerprint: str) -> bool:
    """Rows that were pruned or erased since the scan change no result."""
    rows = rows_in(fingerprint)
    if rows == 0:
        return True
    if rows >= rows_in(run.bases["rows"]) or run.gate == "block":  # dropping repeated rows mends a blocked run
        return False
    with TemporaryDirectory() as folder:
        with job.store.read() as connection:
            snapshot = snapshots.unpack(connection, run, Path(folder))
        return not snapshot or only_lost_rows(job.source, job.model, run.key, snapshot)


def rows_in(fingerprint: str | None) -> int:
    return int((fingerprint or "0").partition(":")[0])
