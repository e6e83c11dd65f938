"""What every operation is given: the settings, the store, and who is asking."""

from dataclasses import dataclass
from datetime import UTC, datetime

from monitor.config.settings import Settings
from monitor.store.database import Store


@dataclass(frozen=True)
class Session:
    settings: Settings
    store: Store
    actor: str  # recorded with every change
    pretended_time: datetime | None = None  # the demo acts in its simulated past

    @property
    def now(self) -> datetime:
        return self.pretended_time or datetime.now(UTC)
