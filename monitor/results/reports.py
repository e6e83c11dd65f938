"""Weekly reports, as they are listed and announced."""

from datetime import date, datetime
from typing import Literal

from monitor.results.base import Record

Status = Literal["good", "unknown", "warning", "critical"]


class WeeklyReport(Record):
    model: str
    week: date  # the day on which the week ends and its report is due
    made_at: datetime
    status: Status
    verdict: str


class PublishedReport(WeeklyReport):
    """The data of a `report.published` event."""

    decisions: list[str]
    report_url: str
