"""The whole of scorewatch.toml."""

import re
from datetime import date, datetime, time, timedelta
from pathlib import Path
from typing import Any, Literal, Self
from urllib.parse import quote
from zoneinfo import ZoneInfo

from pydantic import Field, SecretStr, field_validator, model_validator

from monitor.config.channels import Channel
from monitor.config.model import Model
from monitor.config.values import Interval, Secret, Section, Zone
from monitor.errors import NotFoundError, suggest
from monitor.results.findings import Kind

DEFAULT_PORT = 8000
_WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_WEEKLY = re.compile(rf"({'|'.join(_WEEKDAYS)})[a-z]* ([01]?\d|2[0-3]):([0-5]\d)")
_POSTGRES_URL = re.compile(r"postgres(ql)?(\+\w+)?://")

Rights = Literal["read", "job", "full"]


def _web_address(url: str) -> str:
    if not re.match(r"https?://[^\s/]", url):
        raise ValueError("it must start with http:// or https://")
    return url


class StoreSettings(Section):
    url: SecretStr | None = None
    schema_name: str | None = Field(default=None, alias="schema")

    @field_validator("url")
    @classmethod
    def _supported(cls, url: SecretStr) -> SecretStr:
        if not (_POSTGRES_URL.match(text := url.get_secret_value()) or text.startswith("sqlite:///")):
            raise ValueError("it must start with postgresql:// or sqlite:///")
        return url


class SourceSettings(Section):
    url: SecretStr | None = None
    timeout: Interval = timedelta(minutes=15)

    @field_validator("url")
    @classmethod
    def _postgres(cls, url: SecretStr) -> SecretStr:
        if not _POSTGRES_URL.match(url.get_secret_value()):
            raise ValueError("it must start with postgresql://")
        return SecretStr(_POSTGRES_URL.sub("postgresql://", url.get_secret_value(), count=1))


class Service(Section):
    base_url: str = f"http://127.0.0.1:{DEFAULT_PORT}"
    timezone: Zone = "UTC"
    poll: Interval = timedelta(minutes=5)
    weekly_report: str = "mon 08:00"
    heartbeat_url: Secret | None = None
    remind: Interval = timedelta(hours=4)

    @field_validator("base_url")
    @classmethod
    def _base(cls, url: str) -> str:
        return _web_address(url).rstrip("/")

    @field_validator("weekly_report")
    @classmethod
    def _weekly(cls, text: str) -> str:
        if not _WEEKLY.fullmatch(text.lower()):
            raise ValueError(f'{text!r} is not a weekday and a time; write it like "mon 08:00"')
        return text.lower()

    @property
    def report_time(self) -> tuple[int, time]:
        """The weekday, Monday being 0, and the local time."""
        day, clock = self.weekly_report.split()
        hour, minute = clock.split(":")
        return _WEEKDAYS.index(day[:3]), time(int(hour), int(minute))


class Compute(Section):
    dask: str | None = None
    threads: int | None = Field(default=None, ge=1, le=64)


class Token(Section):
    token: Secret
    rights: Rights = "read"


class Settings(Section):
    folder: Path  # of the file; not a key in it
    store: StoreSettings = StoreSettings()
    source: SourceSettings = SourceSettings()
    service: Service = Service()
    compute: Compute = Compute()
    models: dict[str, Model] = {}
    channels: dict[str, Channel] = {}
    tokens: dict[str, Token] = {}
    runbooks: dict[Kind, str] = {}

    @field_validator("models", mode="before")
    @classmethod
    def _named(cls, models: Any) -> Any:
        if not isinstance(models, dict):
            return models
        for name in models:
            if not re.fullmatch(r"\w[\w .-]{0,99}", name):
                raise ValueError(f"the model name {name!r} goes into URLs; use letters, digits, _, - and .")
        return {name: {**model, "name": name} if isinstance(model, dict) else model for name, model in models.items()}

    @field_validator("runbooks")
    @classmethod
    def _links(cls, runbooks: dict[Kind, str]) -> dict[Kind, str]:
        return {kind: _web_address(url) for kind, url in runbooks.items()}

    @model_validator(mode="after")
    def _routes_exist(self) -> Self:
        for name, channel in self.channels.items():
            for model in set(channel.models or []) - set(self.models):
                raise ValueError(f"channels.{name}.models names {model!r}. {suggest(model, self.models)}")
        return self

    def model(self, name: str) -> Model:
        if name not in self.models:
            raise NotFoundError(f"There is no model {name!r}. {suggest(name, self.models)}")
        return self.models[name]

    def local(self, moment: datetime) -> datetime:
        """In the service's time zone."""
        return moment.astimezone(ZoneInfo(self.service.timezone))

    def day_of(self, moment: datetime) -> date:
        return self.local(moment).date()

    def link(self, *parts: object) -> str:
        """The address of a page, such as link("models", model, "runs", run)."""
        return "/".join([self.service.base_url, *(quote(str(part), safe="") for part in parts)])

    def runbook_url(self, kind: Kind) -> str:
        return self.runbooks.get(kind) or self.link("runbooks", kind)
