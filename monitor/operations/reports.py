"""Reports, each as one self-contained HTML file."""

import threading
from datetime import date

from monitor.errors import ConflictError, NotFoundError
from monitor.operations.runs import show
from monitor.operations.session import Session
from monitor.reporting import report, schedule, standing
from monitor.retraining import clock
from monitor.store import reports, runs

_one_deep_dive = threading.Lock()  # each takes seconds and hundreds of megabytes


def weekly_report(session: Session, model: str, week: date | None = None) -> str:
    """As things stand; or for the week that holds the day `week`, as it was sent if it was."""
    settings, service, watched = session.settings, session.settings.service, session.settings.model(model)
    with session.store.read() as connection:
        if (first := runs.first_scored_at(connection, model)) is None:
            raise NotFoundError(
                f"No run of {model} has been judged yet. Run `scorewatch process`, or name a pending run to "
                f"`scorewatch gate {model} RUN`."
            )
        if week is None:
            return report.latest(connection, settings, watched).html(settings)
        now = clock.read(connection, model)
        if week > settings.day_of(max(now, session.now)):
            raise NotFoundError(f"{week} is in the future. Leave out the week to get the latest report.")
        due, first_day = schedule.week_of(week, service), settings.day_of(first)
        # By its own day first, which outlives a change of the weekday.
        if sent := reports.kept(connection, model, week) or reports.kept(connection, model, due):
            return sent
        if due < first_day:
            raise NotFoundError(f"{model} has no run by {due}. Its first is of {first_day}; choose a day from then on.")
        if (until := schedule.end_of(due, service)) >= now:
            return report.latest(connection, settings, watched).html(settings)
        then = standing.past(connection, settings, watched, until)
        return report.weekly(connection, settings, then, until, due, is_rebuilt=True).html(settings)


def run_report(session: Session, model: str, run: str) -> str:
    result = show(session, model, run)
    with session.store.read() as connection:
        made = report.of_run(connection, session.settings, result)
    return made.html(session.settings)


def evidently_report(session: Session, model: str, run: str) -> str:
    """Reads the run from the source again, since the store holds none of its features."""
    from monitor.pipeline.job import Job
    from monitor.pipeline.material import Material
    from monitor.pipeline.profiles import References
    from monitor.reporting import deep_dive

    result = show(session, model, run)
    job = Job(session.settings, session.store, session.settings.model(model), session.now)
    with session.store.read() as connection:
        stored = runs.get(connection, model, result.run)
    if not stored.is_judged:
        raise ConflictError(f"Run {run} of {model} is pending. Ask again once it has been judged.")
    references = References(job)
    profile, reference = references.profile(stored.champion), references.sample(stored.champion)
    if profile is None or reference is None:
        raise NotFoundError(
            f"Version {stored.champion} has no reference to compare with. Add its rows to the reference."
        )
    with _one_deep_dive, Material(job, references, stored, deep_dive.SAMPLE_ROWS) as material:
        if (current := material.scan().samples.get(stored.champion)) is None:
            raise NotFoundError(
                f"The rows of run {run} are gone from the source, so Evidently has nothing to read. "
                f"Its stored results still stand: `scorewatch report {model} --run {run}`."
            )
        names = [*job.model.score_columns, *result.features]
        kinds = {name: profile.columns[name].kind for name in names if name in profile.columns}
        return deep_dive.evidently_html(result, kinds, reference, current)
