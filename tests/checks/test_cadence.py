from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from monitor.checks.cadence import judge_cadence
from tests.support.projects import make_model

MONDAY = datetime(2026, 1, 5, 6, tzinfo=UTC)
DAY, HOUR = timedelta(days=1), timedelta(hours=1)


def state(times, now, cadence=None, zone="UTC"):
    judgement = judge_cadence(make_model(cadence=cadence), times[-60:], now, zone)
    return "missing" if judgement.findings else "fine" if judgement.cleared == ["run-missing"] else "unknown"


def on_weekdays(*weekdays, weeks=12):
    return [MONDAY + day * DAY for day in range(7 * weeks) if day % 7 in weekdays]


def first_working_days():
    firsts = [datetime(2025 + month // 12, month % 12 + 1, 1, 6, tzinfo=UTC) for month in range(30)]
    return [first + {5: 2, 6: 1}.get(first.weekday(), 0) * DAY for first in firsts]


SCHEDULES = {
    "daily": (on_weekdays(*range(7)), "1d"),
    "weekdays": (on_weekdays(*range(5)), None),
    "three a week": (on_weekdays(0, 2, 4), None),
    "two a week": (on_weekdays(0, 3), None),
    "every third day": ([MONDAY + 3 * n * DAY for n in range(40)], "3d"),
    "weekly": (on_weekdays(0, weeks=30), "7d"),
    "monthly": (first_working_days(), "30d"),
    "hourly": ([MONDAY + n * HOUR for n in range(100)], "1h"),
    "office hours": ([day + n * HOUR for day in on_weekdays(*range(7), weeks=2) for n in range(9)], None),
}


@pytest.mark.parametrize("name", SCHEDULES)
def test_a_schedule_that_is_kept_never_pages(name):
    times, cadence = SCHEDULES[name]
    jitter = np.random.default_rng(0).uniform(0, 0.2, len(times))
    times = [time + late * HOUR for time, late in zip(times, jitter, strict=True)]
    for configured in {None, cadence}:
        assert "missing" not in {state(times[:n], times[n], configured) for n in range(1, len(times))}


@pytest.mark.parametrize("name", [name for name in SCHEDULES if name != "office hours"])
def test_one_missed_run_pages_before_the_next_is_due(name):
    times, cadence = SCHEDULES[name]
    for configured in {None, cadence}:
        assert {state(times[:n], times[n + 1], configured) for n in range(-8, -1)} == {"missing"}


def test_the_finding_says_when_the_run_was_due():
    (finding,) = judge_cadence(make_model(cadence="7d"), [MONDAY], MONDAY + 9 * DAY, "Europe/Berlin").findings
    assert (finding.kind, finding.severity) == ("run-missing", "critical")
    assert "2026-01-12 07:00 CET" in finding.summary


def test_too_few_runs_teach_no_cadence():
    assert state([], MONDAY, "7d") == state([MONDAY, MONDAY + 7 * DAY], MONDAY + 100 * DAY) == "unknown"


def test_a_daily_cadence_learns_to_spare_weekends():
    times = on_weekdays(*range(5), weeks=2)
    assert state(times, times[-1] + 3 * DAY, "1d") == "fine"
    assert state(times, times[-1] + 4 * DAY, "1d") == "missing"


def test_runs_named_by_their_date_may_come_late_in_the_day():
    midnights = [datetime(2026, 3, day, tzinfo=ZoneInfo("Europe/Berlin")) for day in range(10, 30)]
    assert state(midnights, midnights[-1] + DAY + 23 * HOUR, zone="Europe/Berlin") == "fine"
    assert state(midnights, midnights[-1] + 2 * DAY + HOUR, zone="Europe/Berlin") == "missing"


def test_an_old_outage_and_second_attempts_do_not_change_what_is_learned():
    weekly = on_weekdays(0, weeks=14)
    times = [*weekly[:3], *weekly[6:], weekly[7] + HOUR, weekly[9] + 2 * HOUR]
    assert state(times, weekly[-1] + 8 * DAY) == "fine"
    assert state(times, weekly[-1] + 9 * DAY) == "missing"


def test_runs_at_odd_times_page_only_after_an_unheard_of_silence():
    times = [MONDAY + day * DAY for day in (0, 2, 15, 16, 21, 40, 43, 52, 53, 70)]
    assert state(times, times[-1] + 30 * DAY) == "fine"
    assert state(times, times[-1] + 60 * DAY) == "missing"
