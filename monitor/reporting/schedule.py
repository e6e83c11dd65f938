"""When weekly reports are due. A week is named by the local day of its report, on which it ends."""

from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from monitor.config.settings import Service


def week_of(day: date, service: Service) -> date:
    return day + timedelta(days=(service.report_time[0] - day.weekday()) % 7)


def newest_due(now: datetime, service: Service) -> date:
    zone = ZoneInfo(service.timezone)
    week = week_of(now.astimezone(zone).date(), service)
    due_at = datetime.combine(week, service.report_time[1], zone)
    return week if due_at <= now else week - timedelta(days=7)


def end_of(week: date, service: Service) -> datetime:
    return datetime.combine(week, time.max, ZoneInfo(service.timezone))
