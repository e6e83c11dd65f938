"""The charts of a model's runs over time, and the events that are marked on them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

from monitor import words
from monitor.reporting.charts import LineChart, Look, Mark, Series, Unit, dot
from monitor.reporting.drift import columns_of
from monitor.reporting.outline import HoldoutOutline, Outline, PerformanceOutline
from monitor.reporting.phrases import KIND_TITLES, METRICS
from monitor.reporting.questions import lead_metrics
from monitor.reporting.standing import HISTORY_RUNS, Standing, causes, has_matured
from monitor.results.base import Estimate
from monitor.results.drift import ColumnDrift

Value = Estimate | float | None

_MOST_EVENTS = 9
_QUIET_RUNS = 4  # a finding that returns sooner is the same incident


@dataclass(frozen=True)
class Event:
    run: Outline
    text: str


@dataclass(frozen=True)
class Trends:
    standing: Standing

    @cached_property
    def events(self) -> list[Event]:
        """The starts of incidents, and changes of version and threshold. The charts number them from 1."""
        history, found = self.standing.history, [[each.kind for each in causes(run)] for run in self.standing.history]
        events = []
        for at, run in enumerate(history):
            known = {kind for kinds in found[max(0, at - _QUIET_RUNS) : at] for kind in kinds}
            texts = [KIND_TITLES[kind] for kind in found[at] if kind not in known]
            if at and run.version != history[at - 1].version:
                texts.append(f"{run.version} became the champion")
            if at and run.decision.threshold != history[at - 1].decision.threshold:
                now = run.decision.threshold
                texts.append(
                    "The threshold was removed" if now is None else f"The threshold became {words.number(now)}"
                )
            if texts and (at or len(history) < HISTORY_RUNS):  # in a window's first run, they may be older
                events.append(Event(run, ". ".join(texts)))
        return events[-_MOST_EVENTS:]

    def rows(self) -> list[LineChart]:
        series = self._series("Rows", lambda run: run.rows)
        return self._chart("Rows in each run", "Scored by the champion.", series, from_zero=True)

    def performance(self) -> list[LineChart]:
        names = dict.fromkeys([*lead_metrics(self.standing), self.standing.model.metric])
        return [chart for name in names for chart in self._metric(name)]

    def _metric(self, name: str) -> list[LineChart]:
        metric = METRICS[name]

        def measured(value: Callable[[PerformanceOutline], Value]) -> Callable[[Outline], Value]:
            return lambda run: value(run.performance) if run.performance else None

        return self._chart(
            metric.label,
            f"{metric.meaning}.",
            self._series("Measured", measured(lambda own: own.metrics.get(name))),
            self._series("Estimated before actuals", lambda run: _plain((run.estimated or {}).get(name)), "second"),
            self._series("Expected of these scores", measured(lambda own: own.expected.get(name)), "guide"),
            unit=metric.unit,
            waits=True,
        )

    def programme(self) -> list[LineChart]:
        is_rate, chart = self.standing.model.task == "binary", partial(self._chart, waits=True)

        def series(name: str, value: Callable[[HoldoutOutline], Value], look: Look = "main") -> Series:
            return self._series(name, lambda run: value(run.holdout) if run.holdout else None, look)

        return [
            *chart(
                "Outcome in each arm",
                "The holdout never gets the action.",
                series("Treated", lambda own: own.treatment_rate),
                series("Holdout", lambda own: own.holdout_rate, "second"),
                unit="rate" if is_rate else "number",
            ),
            *chart(
                "Gap between the arms" + ", in points" * is_rate,
                "Above zero, the action helps.",
                series("Within score bands", lambda own: own.adjusted_gap),
                series("Raw", lambda own: own.gap if own.adjusted_gap is None else _plain(own.gap), "second"),
                unit="points" if is_rate else "number",
                from_zero=True,
            ),
            *chart(
                "Save rate",
                "The action's relative effect on flagged rows.",
                series("Each run", lambda own: own.save_rate),
                series("Recent runs together", lambda own: _plain((own.recent or own).save_rate), "second"),
                unit="share",
                from_zero=True,
            ),
            *chart(
                "Net value",
                "Value saved, less all offers made in the window.",
                series("Each run", lambda own: own.net_value),
                from_zero=True,
            ),
        ]

    def column(self, name: str) -> list[LineChart]:
        results = map(self.standing.result, self.standing.stored)
        drifts = {run.run: columns_of(self.standing, run.score, run.features).get(name) for run in results}

        def series(title: str, value: Callable[[ColumnDrift], Value], look: Look = "main") -> Series:
            return self._series(title, lambda run: value(own) if (own := drifts[run.run]) else None, look)

        return [
            *self._chart(
                "PSI",
                "How far the shares of its bins are from the reference's.",
                series("Against the reference", lambda own: own.psi),
                series("Against the run before", lambda own: own.previous.psi if own.previous else None, "second"),
                series("Threshold", lambda own: own.thresholds.psi if own.thresholds else None, "guide"),
                from_zero=True,
            ),
            *self._chart(
                "KS",
                "The largest gap between the cumulative distributions.",
                series("Against the reference", lambda own: own.ks),
                series("Threshold", lambda own: own.thresholds.ks if own.thresholds else None, "guide"),
                from_zero=True,
            ),
            *self._chart("Mean", "Of the values that are not missing.", series("Mean", lambda own: own.mean)),
            *self._chart(
                "Missing", "Share of rows.", series("Missing", lambda own: own.missing), unit="share", from_zero=True
            ),
        ]

    def _x(self, run: Outline) -> float:
        return self.standing.axis[run.run].x

    def _series(self, name: str, value: Callable[[Outline], Value], look: Look = "main") -> Series:
        return Series(name, tuple(dot(self._x(run), value(run)) for run in self.standing.history), look)

    def _chart(
        self,
        title: str,
        note: str,
        *series: Series,
        unit: Unit = "number",
        from_zero: bool = False,
        waits: bool = False,
    ) -> list[LineChart]:
        """No chart where there is only a guide to show, or only zeros, or only one run."""
        if len(self.standing.history) < 2 or not any(any(each.known) for each in series if each.look != "guide"):
            return []
        marks = tuple(Mark(self._x(event.run), str(at)) for at, event in enumerate(self.events, 1))
        return [
            LineChart(
                title,
                note,
                series,
                y_unit=unit,
                marks=marks,
                waiting=self._waiting() if waits else None,
                from_zero=from_zero,
                ticks=tuple(self.standing.axis.values()),
            )
        ]

    def _waiting(self) -> tuple[float, float] | None:
        history = self.standing.history
        if history[-1].actuals.state != "pending":
            return None
        start = next((run for run in reversed(history) if has_matured(run)), history[0])
        return self._x(start), self._x(history[-1])


def _plain(estimate: Estimate | None) -> float | None:
    """Without its interval, since two bands on one chart hide each other."""
    return estimate.value if estimate else None
