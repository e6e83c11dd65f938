"""One change to a model's requests or champion, and the two records that it leaves."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import Connection

from monitor.config.model import Model
from monitor.config.settings import Settings
from monitor.results.base import Record
from monitor.store import audit, outbox


@dataclass(frozen=True)
class Change:
    tx: Connection
    settings: Settings
    model: Model
    now: datetime  # on the processing clock
    at: datetime  # for the records; the real time, where a person or a job acts
    actor: str = audit.MONITOR

    def log(self, action: str, summary: str, **detail: Any) -> None:
        audit.record(self.tx, self.at, self.model.name, self.actor, action, summary, **detail)

    def send(self, event: str, data: Record, title: str, text: str, request_id: int | None = None) -> None:
        name = self.model.name
        link = self.settings.link("retraining", request_id) if request_id else self.settings.link("models", name)
        outbox.publish(
            self.tx,
            self.settings,
            f"retraining.{event}",
            data,
            self.at,
            model=name,
            subject=f"retraining:{name}",
            title=title,
            text=text,
            link=link,
        )
