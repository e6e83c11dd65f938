"""A subscription business, week by week: a churn model, offers that work, and a permanent holdout."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from monitor.demo.customers import (
    MONTH_DAYS,
    Columns,
    Scorer,
    draw_people,
    fit_scorer,
    monthly_hazard,
    observe,
)
from monitor.demo.incidents import Incident, Stage, Week
from monitor.results.run import DecisionValues
from monitor.stats.rows import BUCKETS, Levels, Rows

WINDOW = timedelta(days=MONTH_DAYS)
SEGMENTS = ("plan", "region")
_FIRST_ID = 100_000
_COMPLAINT_HAZARD = 0.02
_TRAINING_ROWS = 20_000
_TIME = pa.timestamp("us", "UTC")


@dataclass(frozen=True)
class Run:
    """One scoring run as it was published, and the truth behind it."""

    week: int
    scored_at: datetime
    champion: str
    threshold: float
    ids: NDArray[np.int64]
    features: Columns
    scores: dict[str, NDArray[np.float64]]  # by version
    holdout: NDArray[np.bool_]
    offered: NDArray[np.bool_]
    rule_score: NDArray[np.float64]
    risk: NDArray[np.float64]  # the true chance of cancelling in the window, with no offer and no change

    @property
    def key(self) -> str:
        return self.scored_at.date().isoformat()

    def table(self, version: str | None = None) -> pa.Table:
        """Scores and features, of one version or of all."""
        if version is None:
            return pa.concat_tables([self.table(name) for name in self.scores])
        count = len(self.ids)
        columns = {
            "customer_id": self.ids,
            "scored_on": pa.repeat(self.scored_at.date(), count),
            "scored_at": pa.repeat(pa.scalar(self.scored_at, _TIME), count),
            "model_version": pa.repeat(version, count),
            "churn_probability": self.scores[version],
            "in_holdout": self.holdout,
            "got_offer": self.offered,
            "rule_score": self.rule_score,
        }
        return pa.table(columns | _arrow(self.features))

    def true_auc(self, version: str | None = None) -> float:
        """The AUC to be expected in the holdout."""
        risk = self.risk[self.holdout][np.argsort(self.scores[version or self.champion][self.holdout])]
        stays = 1 - risk
        return float(risk @ (np.cumsum(stays) - stays) / (risk.sum() * stays.sum() - risk @ stays))


class Simulation:
    """Lives through `weeks` at once; `advance` lives through more.

    `days_between_runs` shortens or lengthens what is called a week here and in incidents.
    """

    def __init__(
        self,
        customers: int = 20_000,
        seed: int = 0,
        weeks: int = 52,
        start: date = date(2025, 1, 6),
        holdout_share: float = 0.1,
        incidents: Sequence[Incident] = (),
        save_rate: float = 0.4,
        days_between_runs: int = 7,
    ) -> None:
        self.holdout_share = holdout_share
        self.incidents = list(incidents)
        self.save_rate = save_rate  # by how much an offer cuts the hazard, until the next run
        self.cadence = timedelta(days=days_between_runs)
        self.start = datetime.combine(start, time(6), UTC)
        self.threshold = 0.12
        self.champion = "v1"
        self.week = 0  # the next to be lived
        self.runs: list[Run] = []
        self.references: dict[str, pa.Table] = {}

        # Adding a version draws from a stream of its own, so that it changes nobody's fate.
        self._rng, self._modelling_rng = np.random.default_rng(seed).spawn(2)
        self._reference_rows = min(max(customers, 10_000), 200_000)
        self._scorers: dict[str, Scorer] = {}
        self._cancellations: list[Columns] = []
        self._complaints: list[Columns] = []
        self._next_id = _FIRST_ID
        self._people = self._enrol(draw_people(self._rng, customers))
        self._train_champion()
        self.advance(weeks)

    @property
    def now(self) -> datetime:
        """Events are known up to here, the time of the next run."""
        return self.start + self.week * self.cadence

    @property
    def matured(self) -> list[Run]:
        return [run for run in self.runs if run.scored_at + WINDOW <= self.now]

    @property
    def decision(self) -> DecisionValues:
        """An offer is priced by the day, so that the programme pays at any cadence."""
        return DecisionValues(
            threshold=self.threshold, value_saved=240, save_rate=0.3, offer_cost=self.cadence.days / 4
        )

    def advance(self, weeks: int = 1) -> None:
        for _ in range(weeks):
            self._live_one_week()

    def add_version(self, version: str, scorer: Scorer | None = None) -> None:
        """Scores in shadow from the next run on. With no scorer, one is fitted to the world as it now is."""
        if scorer is None:
            training = self._labelled(self._resampled(_TRAINING_ROWS), self.week)
            scorer = fit_scorer(training.features, -np.expm1(-training.hazard))
        reference = self._labelled(self._resampled(self._reference_rows), self.week)
        reference.score = scorer(reference.features)
        self._register(version, scorer, reference)

    def promote(self, version: str) -> None:
        """From the next run on, offers follow this version and the old champion scores no more."""
        del self._scorers[self.champion]
        self.champion = version

    def cancellations(self) -> pa.Table:
        return self._event_table(self._cancellations, "cancelled_at")

    def complaints(self) -> pa.Table:
        return self._event_table(self._complaints, "filed_at")

    def rows(self, run: Run) -> Rows:
        """A matured run joined to the event feeds, faults and all."""
        return Rows(
            outcome=self._happened(self._cancellations, run),
            bucket=(run.ids % BUCKETS).astype(np.uint8),
            score=run.scores[run.champion],
            holdout=run.holdout,
            arm=Levels(["false"], -run.holdout.astype(np.int16)),
            treated=run.offered,
            rule_score=run.rule_score,
            segments={name: _levels(run.features[name]) for name in SEGMENTS},
            guardrails={"complaints": self._happened(self._complaints, run)},
            challengers={name: score for name, score in run.scores.items() if name != run.champion},
        )

    def reference_rows(self, version: str = "v1") -> Rows:
        reference = self.references[version]
        return Rows(
            outcome=reference["churned"].to_numpy().astype(np.float64),
            bucket=(np.arange(len(reference)) % BUCKETS).astype(np.uint8),
            score=reference["churn_probability"].to_numpy(),
            segments={name: _levels(reference[name].to_numpy().astype(str)) for name in SEGMENTS},
        )

    def _act(self, stage: Stage, week: Week, number: int) -> None:
        for incident in self.incidents:
            incident.act(stage, number, week)

    def _world(self, rng: np.random.Generator, people: Columns, number: int) -> Week:
        week = Week(rng, dict(people), self.save_rate)
        week.people.setdefault("holdout", np.zeros(len(people["lot"]), bool))
        self._act("world", week, number)
        week.hazard = week.churn_factor * monthly_hazard(week.people, week.upheaval)
        return week

    def _observed(self, rng: np.random.Generator, people: Columns, number: int) -> Week:
        week = self._world(rng, people, number)
        week.features = observe(rng, week.people)
        self._act("features", week, number)
        return week

    def _labelled(self, people: Columns, number: int) -> Week:
        week = self._observed(self._modelling_rng, people, number)
        week.label = (week.rng.exponential(1 / week.hazard) < 1).astype(np.float64)
        return week

    def _resampled(self, count: int) -> Columns:
        return _take(self._people, self._modelling_rng.integers(len(self._people["id"]), size=count))

    def _train_champion(self) -> None:
        training, reference = (
            self._labelled(draw_people(self._modelling_rng, count), -1)
            for count in (_TRAINING_ROWS, self._reference_rows)
        )
        tickets = training.features["support_tickets"]
        self._act("training", training, -1)
        self._act("training", reference, -1)
        # True risks make a better fit than labels do, but a leak shows only in the labels.
        leaked = training.features["support_tickets"] is not tickets
        scorer = fit_scorer(training.features, training.label if leaked else -np.expm1(-training.hazard))
        reference.score = scorer(reference.features)
        self._act("reference", reference, -1)
        self._register(self.champion, scorer, reference)

    def _register(self, version: str, scorer: Scorer, reference: Week) -> None:
        self._scorers[version] = scorer
        self.references[version] = pa.table(
            {
                "model_version": pa.repeat(version, len(reference.score)),
                "churn_probability": reference.score,
                "churned": reference.label.astype(np.int64),
                **_arrow(reference.features),
            }
        )

    def _enrol(self, people: Columns) -> Columns:
        count = len(people["lot"])
        week = self._world(self._rng, people, self.week)
        favour = week.hazard**-week.holdout_bias
        chance = self.holdout_share * favour * count / favour.sum() if count else 0
        self._next_id += count
        return people | {
            "id": np.arange(self._next_id - count, self._next_id),
            "holdout": self._rng.random(count) < chance,
            "last_score": np.full(count, np.nan),
        }

    def _live_one_week(self) -> None:
        week = self._observed(self._rng, self._people, self.week)
        scores = {version: scorer(week.features) for version, scorer in self._scorers.items()}
        week.score, week.last_score = scores[self.champion], self._people["last_score"]
        self._act("scores", week, self.week)
        reachable = ~week.people["holdout"] | week.some(week.holdout_offers)
        offered = (week.score >= self.threshold) & reachable & (not week.skipped)
        self._people = self._people | {"last_score": week.score, "holdout": week.people["holdout"]}
        if not week.skipped:
            self._publish(week, scores, offered)

        complaints = _COMPLAINT_HAZARD * np.where(offered, week.complaint_factor, 1)
        self._complaints.append(self._events(complaints)[1])
        leavers, cancellations = self._events(week.hazard * (1 - week.save_rate * offered))
        self._cancellations.append(self._as_fed(week, cancellations))
        self.week += 1
        self._replace(leavers)

    def _publish(self, week: Week, scores: dict[str, NDArray[np.float64]], offered: NDArray[np.bool_]) -> None:
        rule_score = (week.features["logins"] < 5).astype(np.float64)
        week.published = np.arange(len(offered))
        self._act("published", week, self.week)
        rows = week.published
        self.runs.append(
            Run(
                week=self.week,
                scored_at=self.now,
                champion=self.champion,
                threshold=self.threshold,
                ids=week.people["id"][rows],
                features=_take(week.features, rows),
                scores=_take(scores | {self.champion: week.score}, rows),
                holdout=week.people["holdout"][rows],
                offered=offered[rows],
                rule_score=rule_score[rows],
                risk=-np.expm1(-week.hazard[rows]),
            )
        )

    def _events(self, hazard: NDArray[np.float64]) -> tuple[NDArray[np.intp], Columns]:
        """Who has an event before the next run, and their ids with the seconds since the start."""
        wait = self._rng.standard_exponential(len(hazard)) / hazard * WINDOW.total_seconds()
        who = np.flatnonzero(wait < self.cadence.total_seconds())
        seconds = (self.now - self.start).total_seconds() + np.ceil(wait[who])
        return who, {"id": self._people["id"][who], "second": seconds}

    def _as_fed(self, week: Week, events: Columns) -> Columns:
        lot = self._rng.random(len(events["id"]))
        events["id"] = events["id"] + 900_000_000 * (lot < week.events_renumbered)
        if week.future_event:
            return {"id": events["id"][:1], "second": events["second"][:1] + 120 * WINDOW.total_seconds()}
        return _take(events, np.flatnonzero(lot >= week.events_lost))

    def _replace(self, leavers: NDArray[np.intp]) -> None:
        """Joiners are as risky as leavers would be with no offers, so only the offers move the mix."""
        pool = draw_people(self._rng, 8 * len(leavers) + 200)
        hazard = self._world(self._rng, pool, self.week).hazard
        joiners = _take(pool, self._rng.choice(len(hazard), len(leavers), p=hazard / hazard.sum()))
        joiners = self._enrol(joiners | {"tenure": np.zeros(len(leavers))})
        self._people["tenure"] = self._people["tenure"] + self.cadence / WINDOW
        for name, values in joiners.items():
            self._people[name] = self._people[name].copy()
            self._people[name][leavers] = values

    def _happened(self, feed: list[Columns], run: Run) -> NDArray[np.float64]:
        events = _joined(feed)
        wait = events["second"] - (run.scored_at - self.start).total_seconds()
        inside = (wait > 0) & (wait <= WINDOW.total_seconds())
        return np.isin(run.ids, events["id"][inside]).astype(np.float64)

    def _event_table(self, feed: list[Columns], time_column: str) -> pa.Table:
        events = _joined(feed)
        microseconds = (self.start.timestamp() + events["second"]).astype(np.int64) * 1_000_000
        table = pa.table({"customer_id": events["id"], time_column: pa.array(microseconds, _TIME)})
        return table.sort_by(time_column)


def _take(columns: Columns, rows: NDArray[Any]) -> Columns:
    return {name: values.take(rows) for name, values in columns.items()}


def _joined(feed: list[Columns]) -> Columns:
    return {name: np.concatenate([np.empty(0, np.int64), *(part[name] for part in feed)]) for name in ("id", "second")}


def _arrow(columns: Columns) -> dict[str, pa.Array]:
    return {name: pa.array(values, from_pandas=True) for name, values in columns.items()}


def _levels(values: NDArray[Any]) -> Levels:
    names = np.sort(np.unique_values(values))
    return Levels(names.tolist(), np.searchsorted(names, values).astype(np.int16))
