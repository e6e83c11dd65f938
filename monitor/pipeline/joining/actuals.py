"""Joins a matured run to what happened to its customers."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime, time, timedelta
from itertools import chain
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np
from numpy.typing import NDArray

from monitor.checks.actuals import ActualsVerdict, Feed, judge_events, judge_labels
from monitor.config.datasets import Guardrail, Outcomes
from monitor.config.model import Model
from monitor.errors import InputError, ScorewatchError
from monitor.pipeline.joining.cohort import Cohort, load_cohort
from monitor.sources.actuals import read_events, read_labels, read_treated, window_end
from monitor.sources.datasets import describe
from monitor.sources.source import Source
from monitor.stats.arrays import to_arrow
from monitor.stats.ids import Hashes, id_hashes
from monitor.stats.rows import Rows

Labelled = tuple[Hashes, NDArray[np.float64]]

_CONTEXT = timedelta(days=63)  # on each side of a window: two turns of a monthly feed
_MOST_REMEMBERED = 10_000_000  # labels, at 16 bytes each
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


@dataclass(frozen=True)
class Joined:
    rows: Rows | None  # None: withheld
    verdict: ActualsVerdict


class Memo:
    """Label tables without a `run` column, kept for one cycle so that a replay reads each only once."""

    def __init__(self) -> None:
        self._tables: dict[Outcomes, Labelled] = {}

    def labels(self, source: Source, model: Model, table: Outcomes, key: str, cohort: Cohort) -> Iterator[Labelled]:
        """At least those of the cohort."""
        if table.run:
            return read_labels(source, model, table, key)
        if table not in self._tables:
            batches = read_labels(source, model, table, key)
            held: list[Labelled] = [(np.empty(0, np.uint64), np.empty(0))]
            size = 0
            for batch in batches:
                held.append(batch)
                size += len(batch[0])
                if size > _MOST_REMEMBERED:
                    return chain(held, batches)
            hashes, outcomes = (np.concatenate(parts) for parts in zip(*held, strict=True))
            order = hashes.argsort()
            self._tables[table] = hashes[order], outcomes[order]
        hashes, outcomes = self._tables[table]
        starts = hashes.searchsorted(cohort.hashes)
        sizes = hashes.searchsorted(cohort.hashes, "right") - starts
        own = np.arange(sizes.sum()) + (starts - sizes.cumsum() + sizes).repeat(sizes)
        return iter([(hashes[own], outcomes[own])])


@dataclass(frozen=True)
class Matching:
    """One run's customers, to be matched with any feed or label table."""

    source: Source
    key: str
    scored_at: datetime
    now: datetime
    cohort: Cohort
    memo: Memo

    def outcomes(
        self, model: Model, dataset: Outcomes, earlier: list[ActualsVerdict]
    ) -> tuple[NDArray[np.float64], ActualsVerdict]:
        if dataset.label:
            outcome, conflicts = self._labels(model, dataset)
            return outcome, judge_labels(len(outcome), int(np.isfinite(outcome).sum()), conflicts, earlier)
        if model.task != "binary":
            raise InputError(
                f"An event table says only whether something happened, which does not suit task = {model.task!r}. "
                "Give the actuals a `label` instead of `event_time`."
            )
        outcome, feed = self._events(model, dataset)
        return outcome, judge_events(feed, len(outcome), earlier)

    def _labels(self, model: Model, table: Outcomes) -> tuple[NDArray[np.float64], int]:
        """An id whose labels disagree is unknown. Also returns how many those are."""
        least, most = np.full(len(self.cohort), np.inf), np.full(len(self.cohort), -np.inf)
        for hashes, outcomes in self.memo.labels(self.source, model, table, self.key, self.cohort):
            found, places = self.cohort.find(hashes)
            np.minimum.at(least, places, outcomes[found])
            np.maximum.at(most, places, outcomes[found])
        return np.where(least == most, least, np.nan), int(np.count_nonzero(least < most))

    def _events(self, model: Model, dataset: Outcomes) -> tuple[NDArray[np.float64], Feed]:
        zone, end = ZoneInfo(self.source.timezone), window_end(self.scored_at, dataset.window, self.source.timezone)
        until = min(self.now, end + _CONTEXT)
        first, last = (moment.astimezone(zone).date() for moment in (self.scored_at - _CONTEXT, until))
        days = [first + timedelta(days=number) for number in range((last - first).days + 2)]
        midnights = [datetime.combine(day, time(), zone).astimezone(UTC) for day in days]
        edges = np.array([_micros(midnight) for midnight in midnights])

        outcome = np.zeros(len(self.cohort))
        events, in_window, matched = np.zeros((3, len(days) - 1), np.intp)
        after = midnights[0] - timedelta(microseconds=1)
        for ids, times in read_events(self.source, model, dataset, after, until):
            day = edges.searchsorted(times, "right") - 1
            inside = (times > _micros(self.scored_at)) & (times <= _micros(end))
            found, places = self.cohort.find(id_hashes(ids.filter(to_arrow(inside))))
            outcome[places] = 1
            for counts, counted in ((events, day), (in_window, day[inside]), (matched, day[inside][found])):
                counts += np.bincount(counted, minlength=len(counts))

        def share_of_days(start: datetime, stop: datetime) -> NDArray[np.float64]:
            return np.asarray(np.diff(edges.clip(_micros(start), _micros(stop))) / np.diff(edges))

        elapsed, inside_window = share_of_days(after, until), share_of_days(self.scored_at, end)
        return outcome, Feed(days[:-1], events, elapsed, inside_window, in_window, matched)


def _micros(moment: datetime) -> int:
    return (moment - _EPOCH) // timedelta(microseconds=1)


def join_run(
    source: Source,
    model: Model,
    key: str,
    scored_at: datetime,
    version: str,
    snapshot: list[Path],
    now: datetime,
    earlier: list[ActualsVerdict],
    memo: Memo,
) -> Joined:
    """`earlier`: the verdicts on the last few runs' actuals, oldest first. Events after `now` are ignored."""
    assert model.actuals
    cohort, rows = load_cohort(model, version, snapshot)
    matching = Matching(source, key, scored_at, now, cohort, memo)
    outcome, verdict = matching.outcomes(model, model.actuals, earlier)
    if verdict.reason:
        return Joined(None, verdict)

    guardrails = {}
    for name, guardrail in model.guardrails.items():
        try:
            guardrails[name], reason = _guardrail(matching, model, guardrail)
        except ScorewatchError as error:
            reason = str(error)
        if reason:
            guardrails[name] = np.full(len(cohort), np.nan)
            verdict.notes.append(f"The guardrail {name} is unknown. {reason}")
    offers = model.treatments
    treated = cohort.among(read_treated(source, model, offers, key)) if offers else rows.treated
    return Joined(replace(rows, outcome=outcome, guardrails=guardrails, treated=treated), verdict)


def _guardrail(matching: Matching, model: Model, guardrail: Guardrail) -> tuple[NDArray[np.float64], str | None]:
    """Its outcomes, and why they cannot be used. A label may be an amount, or yes and no, whatever the model's task."""
    source = matching.source
    if window_end(matching.scored_at, guardrail.window, source.timezone) + guardrail.lag > matching.now:
        return np.empty(0), "Its own window is still open."
    column = guardrail.label and describe(source, guardrail, [guardrail.label]).get(guardrail.label)
    task = "regression" if column and column.type in ("number", "integer") else "binary"
    outcome, verdict = matching.outcomes(model.model_copy(update={"task": task, "positive": None}), guardrail, [])
    return outcome, verdict.reason
