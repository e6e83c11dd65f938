"""What watches the watcher: health checks, and Prometheus metrics."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from fastapi import APIRouter, HTTPException, Request
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from prometheus_client.core import GaugeMetricFamily

from monitor.errors import ScorewatchError
from monitor.operations import alerts, models, retraining
from monitor.operations.session import Session
from monitor.store.database import REVISION
from monitor.web.access import Reader, access_of

router = APIRouter(tags=["health"])


@router.get("/healthz")
async def healthz() -> dict[str, str]:
    """The process answers."""
    return {"status": "ok"}


@router.get("/readyz")
def readyz(request: Request) -> dict[str, str]:
    """The store answers, and is of this release. The source does not count: the pages are useful without it."""
    try:
        ready = access_of(request).store.revision() == REVISION
    except ScorewatchError:  # its message names the store, and this route takes no token
        ready = False
    if not ready:
        raise HTTPException(503, "The store is unreachable, or belongs to another release.")
    return {"status": "ok"}


@router.get("/metrics", response_class=PlainTextResponse)
def metrics(session: Reader) -> PlainTextResponse:
    """Read from the store, so that every replica gives the same figures."""
    return PlainTextResponse(generate_latest(_Collector(session)), media_type=CONTENT_TYPE_PLAIN_0_0_4)


@dataclass(frozen=True)
class _Collector:
    session: Session

    def collect(self) -> Iterator[GaugeMetricFamily]:
        statuses, channels = models.overview(self.session), alerts.channels(self.session)
        judged = [each for each in statuses if each.scored_at]
        yield _gauge(
            "last_good_cycle_timestamp_seconds",
            "When the model was last polled with no failure; 0 if never.",
            ["model"],
            {(each.model,): each.last_good_cycle.timestamp() if each.last_good_cycle else 0 for each in statuses},
        )
        yield _gauge(
            "last_run_timestamp_seconds",
            "When the newest judged run was scored.",
            ["model"],
            {(each.model,): each.scored_at.timestamp() for each in judged if each.scored_at},
        )
        yield _gauge(
            "last_run_rows",
            "Rows in the newest judged run.",
            ["model"],
            {(each.model,): each.rows or 0 for each in judged},
        )
        yield _gauge(
            "last_run_gate",
            "1 for the gate's verdict on the newest judged run, 0 for the others.",
            ["model", "gate"],
            {(each.model, gate): each.gate == gate for each in judged for gate in ("pass", "warn", "block")},
        )
        yield _gauge(
            "alerts",
            "Alerts that are not resolved.",
            ["model", "kind", "severity", "state"],
            Counter((each.model or "", each.kind, each.severity, each.state) for each in alerts.listed(self.session)),
        )
        yield _gauge(
            "retraining_requests",
            "Retraining requests in each state.",
            ["model", "state"],
            Counter((each.model, each.state) for each in retraining.list_requests(self.session)),
        )
        yield _gauge(
            "outbox_messages",
            "Messages that wait for a channel, or were given up.",
            ["channel", "state"],
            {(each.name, state): getattr(each, state) for each in channels for state in ("waiting", "failed")},
        )


def _gauge(name: str, text: str, labels: list[str], samples: Mapping[Any, float]) -> GaugeMetricFamily:
    gauge = GaugeMetricFamily(f"scorewatch_{name}", text, labels=labels)
    for values, value in samples.items():
        gauge.add_metric(values, value)
    return gauge
