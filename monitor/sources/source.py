"""What a reader needs to know of the settings."""

from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path

from monitor.config.settings import Settings


@dataclass(frozen=True)
class Source:
    """Small and picklable, so that it can travel to a worker."""

    url: str | None = field(default=None, repr=False)
    timezone: str = "UTC"  # of times that carry no zone
    timeout: timedelta = timedelta(minutes=15)
    folder: Path = Path()  # where a query over files looks for the further files that it names


def source_of(settings: Settings) -> Source:
    url = settings.source.url.get_secret_value() if settings.source.url else None
    return Source(url, settings.service.timezone, settings.source.timeout, settings.folder)
