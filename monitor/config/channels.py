"""Where messages go."""

import base64
import re
from typing import Literal, Self
from urllib.parse import unquote, urlsplit

from pydantic import Field, model_validator

from monitor.config.values import Secret, Section
from monitor.errors import keep_secret
from monitor.results.findings import SEVERITIES, Severity

Topic = Literal["alert", "retraining", "report"]
ChannelType = Literal["webhook", "slack", "pagerduty", "alertmanager", "apprise", "airflow"]

_PAGERDUTY_URL = "https://events.pagerduty.com/v2/enqueue"
_PAGERDUTY_KEY_LENGTH = 32
_LEAST_SIGNING_BYTES = 24
_AIRFLOW_URL = re.compile(r".+/api/v[12]/dags/[^/]+/dagRuns")

_FOR_PEOPLE = ("alert.firing", "alert.reminder", "alert.resolved", "retraining.", "report.")
_HANDLED = ("alert.acknowledged", "alert.silenced")
# The beginnings of the event types that each service has a use for.
_EVENT_TYPES: dict[ChannelType, tuple[str, ...]] = {
    "webhook": (*_FOR_PEOPLE, *_HANDLED),
    "slack": _FOR_PEOPLE,
    "apprise": _FOR_PEOPLE,
    "pagerduty": ("alert.firing", "alert.reminder", "alert.resolved", *_HANDLED),
    "alertmanager": ("alert.",),
    "airflow": ("retraining.requested",),
}


class Channel(Section):
    type: ChannelType = Field(description="The service that receives the messages.")
    url: Secret | None = Field(default=None, description="Where to send. Optional for `pagerduty` alone.")
    secret: Secret | None = Field(
        default=None,
        description="`webhook`: the signing secret. `pagerduty`: the integration key. "
        "`airflow`: the password of `username`, or a bearer token.",
    )
    username: str | None = Field(default=None, description="`airflow`: the user who starts the DAG run.")
    events: list[Topic] | None = Field(default=None, description="What to send. Default: all that the type can take.")
    models: list[str] | None = Field(default=None, description="Send only about these models. Default: all.")
    min_severity: Severity = Field(default="warning", description="The mildest alert to send.")

    @model_validator(mode="after")
    def _addressed(self) -> Self:
        if self.url is None and self.type != "pagerduty":
            raise ValueError(f"a {self.type} channel needs `url`")
        if self.type == "apprise":
            if not re.match(r"[\w+-]+://", self.address):
                raise ValueError("`url` must be an Apprise URL, such as mailtos://user:password@example.com")
        elif not _is_web_address(self.address):
            raise ValueError("`url` must be a web address that starts with http:// or https://, without spaces")
        if self.type == "airflow" and not _AIRFLOW_URL.fullmatch(self.address):
            raise ValueError(
                "`url` must end in /api/v2/dags/DAG_ID/dagRuns for Airflow 3, or /api/v1/dags/DAG_ID/dagRuns for 2"
            )
        if password := re.search(r"://[^/:@]*:([^/@]+)@", self.address):
            keep_secret(unquote(password[1]))
        return self

    @model_validator(mode="after")
    def _credentials_fit(self) -> Self:
        if self.username and not (self.type == "airflow" and self.key):
            raise ValueError("`username` is for an airflow channel, with the password in `secret`")
        if self.secret is not None and self.type in ("slack", "alertmanager", "apprise"):
            raise ValueError(f"a {self.type} channel takes no `secret`; its credentials are part of `url`")
        if self.type == "pagerduty" and len(self.key) != _PAGERDUTY_KEY_LENGTH:
            raise ValueError("`secret` must be the 32-character integration key of an Events API v2 integration")
        if self.type == "webhook" and self.secret is not None and len(self.signing_key) < _LEAST_SIGNING_BYTES:
            raise ValueError(
                f"`secret` must be whsec_ and then at least {_LEAST_SIGNING_BYTES} random bytes in base64; "
                "make one with: echo whsec_$(openssl rand -base64 32)"
            )
        return self

    @model_validator(mode="after")
    def _events_fit(self) -> Self:
        topics = {start.partition(".")[0] for start in _EVENT_TYPES[self.type]}
        for topic in set(self.events or []) - topics:
            raise ValueError(f"a {self.type} channel cannot take {topic!r} events; remove it from `events`")
        return self

    @property
    def address(self) -> str:
        return _PAGERDUTY_URL if self.url is None else self.url.get_secret_value().strip()

    @property
    def key(self) -> str:
        return self.secret.get_secret_value().strip() if self.secret else ""

    @property
    def signing_key(self) -> bytes:
        """Empty if `secret` is not a Standard Webhooks secret."""
        text = self.key.removeprefix("whsec_")
        try:
            return base64.b64decode(text + "=" * (-len(text) % 4), validate=True)
        except ValueError:
            return b""

    def takes(self, event_type: str) -> bool:
        return event_type.startswith(_EVENT_TYPES[self.type])

    def wants(self, event_type: str, model: str | None, severity: Severity | None) -> bool:
        """Trouble of the monitor itself has no model, and concerns them all."""
        return (
            self.takes(event_type)
            and (self.events is None or event_type.partition(".")[0] in self.events)
            and (self.models is None or model is None or model in self.models)
            and (severity is None or SEVERITIES.index(severity) >= SEVERITIES.index(self.min_severity))
        )


def _is_web_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0 and " " not in url
    except ValueError:
        return False
