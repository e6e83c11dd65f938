"""Makes, keeps and announces the weekly report."""

from datetime import date, datetime

from sqlalchemy import Connection

from monitor.config.model import Model
from monitor.config.settings import Settings
from monitor.reporting import phrases, schedule
from monitor.results.reports import PublishedReport
from monitor.store import outbox, reports, runs
from monitor.store.database import Store


def publish_due(store: Store, settings: Settings, model: Model, now: datetime) -> None:
    """Only the newest that is due: after a replay or an outage, nobody wants the weeks between."""
    week = schedule.newest_due(now, settings.service)
    with store.read() as connection:
        first = None if _is_sent(connection, model, week) else runs.first_scored_at(connection, model.name)
        if first is None or first > now:
            return
        from monitor.reporting import report, standing  # matplotlib is slow to import

        made = report.weekly(connection, settings, standing.present(connection, settings, model, now), now, week)
    html = made.html(settings)
    published = PublishedReport(
        model=model.name,
        week=week,
        made_at=now,
        status=made.agenda.status,
        verdict=made.agenda.verdict,
        decisions=made.agenda.lines(),
        report_url=settings.link("reports", model.name, week),
    )
    with store.write() as tx:
        if _is_sent(tx, model, week):  # by another replica, meanwhile
            return
        reports.keep(tx, published, html)
        outbox.publish(
            tx,
            settings,
            "report.published",
            published,
            now,
            model=model.name,
            subject=f"report/{model.name}",
            title=f"Weekly report on {model.name}, {phrases.day(week)}",
            text="\n".join([published.verdict, *(f"- {line}" for line in published.decisions)]),
            link=published.report_url,
        )


def _is_sent(connection: Connection, model: Model, week: date) -> bool:
    newest = reports.newest_week(connection, model.name)
    return newest is not None and newest >= week
