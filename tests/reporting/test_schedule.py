from datetime import date, datetime

import pytest

from monitor.config.settings import Service
from monitor.reporting.schedule import newest_due


@pytest.mark.parametrize(
    ("when", "zone", "now", "week"),
    [
        ("mon 08:00", "UTC", "2026-03-02T07:59Z", "2026-02-23"),
        ("mon 08:00", "UTC", "2026-03-02T08:00Z", "2026-03-02"),
        ("mon 08:00", "UTC", "2026-03-08T23:59Z", "2026-03-02"),
        ("mon 08:00", "Pacific/Auckland", "2026-03-01T19:00Z", "2026-03-02"),
        ("sun 02:30", "Europe/Berlin", "2026-03-29T01:30Z", "2026-03-29"),  # the clocks skip 02:30
        ("sun 02:30", "Europe/Berlin", "2026-10-25T01:10Z", "2026-10-25"),  # and pass it twice
    ],
)
def test_the_newest_due_week_follows_the_local_clock(when, zone, now, week):
    service = Service(weekly_report=when, timezone=zone)
    assert newest_due(datetime.fromisoformat(now), service) == date.fromisoformat(week)
