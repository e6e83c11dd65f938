"""Whether the scoring job has missed a run."""

from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta, tzinfo
from itertools import pairwise
from statistics import fmean
from zoneinfo import ZoneInfo

from monitor.config.model import Model
from monitor.results.findings import Finding, Judgement
from monitor.words import span

_DAY = timedelta(days=1)
_LEAST_GAPS = 2  # to learn a regular cadence from
_LEAST_IRREGULAR_GAPS = 8


@dataclass(frozen=True)
class _Schedule:
    period: timedelta
    idle: set[int]  # weekdays on which the job does not run
    zone: tzinfo

    def due_after(self, run: datetime) -> datetime:
        """Days are counted on the local clock, and hours as they pass."""
        due = (run.astimezone(self.zone if self.period >= _DAY else UTC) + self.period).astimezone(self.zone)
        while due.weekday() in self.idle:
            due += _DAY
        return due

    @property
    def grace(self) -> timedelta:
        """Half a short period; a day and a half for a week; near four days for a month, as months differ."""
        return max(min(self.period / 2, 1.5 * _DAY), self.period / 8)


def judge_cadence(model: Model, times: list[datetime], now: datetime, timezone: str) -> Judgement:
    zone = ZoneInfo(timezone)
    times = sorted(set(times))
    if not times:
        return Judgement()
    idle = _idle_weekdays([each.astimezone(zone) for each in times], learned=model.cadence is None)
    schedule = _with_period(model.cadence, idle, zone) if model.cadence else _learn(times, idle, zone)
    if schedule is None:
        return Judgement()

    due, grace = schedule.due_after(times[-1]), schedule.grace
    if all(time() in (each.time(), each.astimezone(zone).time()) for each in times):
        grace = max(grace, _DAY)  # runs named by their date may come at any hour of it
    if now < due + grace:
        return Judgement(cleared=["run-missing"])
    basis = "The configured cadence is" if model.cadence else "Earlier runs came at least"
    last = times[-1].astimezone(zone)
    return Judgement(
        findings=[
            Finding(
                kind="run-missing",
                severity="critical",
                summary=f"No run has come since {last:%Y-%m-%d %H:%M %Z}; the next was due by {due:%Y-%m-%d %H:%M %Z}.",
                evidence=[f"{basis} once in {span(schedule.period)}, and a run may be {span(grace)} late."],
                signature="overdue",
            )
        ]
    )


def _with_period(period: timedelta, idle: set[int], zone: tzinfo) -> _Schedule:
    return _Schedule(period, idle if period < 5 * _DAY else set(), zone)


def _idle_weekdays(local: list[datetime], *, learned: bool) -> set[int]:
    """Those with under half as many runs as the busiest. A configured cadence holds for a weekday not yet met."""
    days = {each.date() for each in local}
    first, length = local[0].date(), (local[-1].date() - local[0].date()).days + 1
    shares = {
        (first.weekday() + offset) % 7: fmean(first + day * _DAY in days for day in range(offset, length, 7))
        for offset in range(min(length, 7))
    }
    unmet = set(range(7)) - shares.keys() if learned else set()
    return unmet | {weekday for weekday, share in shares.items() if share < max(shares.values()) / 2}


def _learn(times: list[datetime], idle: set[int], zone: tzinfo) -> _Schedule | None:
    """The usual gap, if most runs keep to it; otherwise twice the longest."""
    pairs = sorted(pairwise(times), key=lambda pair: pair[1] - pair[0])
    gaps = [later - earlier for earlier, later in pairs]
    if len(gaps) < _LEAST_GAPS:
        return None
    schedule = _with_period(gaps[len(gaps) // 2], idle, zone)
    if schedule.idle and schedule.period > 1.5 * _DAY:  # on set weekdays, the longer gaps are those over idle days
        schedule = _Schedule(max(gaps[len(gaps) // 4], _DAY), idle, zone)
    # A run soon after another is a second attempt, and says nothing of the schedule.
    pairs = [(earlier, later) for earlier, later in pairs if later - earlier > schedule.period / 10]
    punctual = sum(abs(later - schedule.due_after(earlier)) <= schedule.grace for earlier, later in pairs)
    if schedule.period >= 0.8 * _DAY and punctual >= max(_LEAST_GAPS, 0.75 * len(pairs)):
        return schedule
    if len(gaps) < _LEAST_IRREGULAR_GAPS:
        return None
    if schedule.period < 0.8 * _DAY:
        # Several runs a day may pause overnight, which only a whole day of runs can show.
        return _Schedule(gaps[-1] if times[-1] - times[0] >= _DAY else _DAY, idle, zone)
    return _Schedule(2 * gaps[-1], set(), zone)
