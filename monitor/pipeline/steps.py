"""What is due for a model, worked out from the store alone, and the doing of it in the order of its history."""

from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cached_property, partial
from itertools import takewhile
from typing import Literal

from sqlalchemy import Connection

from monitor.pipeline import judging, maturity, missing_runs
from monitor.pipeline.discovery import note_absent, rows_in
from monitor.pipeline.early import EARLY_STAGES, PREVIOUS_SNAPSHOTS, EarlyStage
from monitor.pipeline.job import Job, digest
from monitor.pipeline.joining.actuals import Memo
from monitor.pipeline.material import Material
from monitor.pipeline.profiles import References
from monitor.pipeline.results import changing
from monitor.pipeline.scanning.scan import Scan
from monitor.stats.estimation import SAMPLE_ROWS
from monitor.store import acceptances, evaluations, runs, snapshots
from monitor.store.runs import Run

# A snapshot that no final result releases is kept this long after it was taken, or after its actuals were due.
_UNUSED_SNAPSHOT = timedelta(days=45)
_WITHHELD_SNAPSHOT = timedelta(days=180)
_OFFERS_AWAITED = timedelta(days=30)  # where no window says how long


@dataclass(frozen=True, order=True)
class Step:
    at: datetime
    kind: Literal["judge", "mature"]
    place: int  # of the run


@dataclass(frozen=True)
class Task:
    name: str
    do: Callable[[], None]


class Timeline:
    def __init__(self, job: Job) -> None:
        self.job = job
        self.references = References(job)
        with job.store.read() as connection:
            self.runs = runs.listed(connection, job.model.name, until=job.horizon)
            self._accepted = acceptances.in_force(connection, job.model.name)
            self._snapshots = snapshots.held(connection, job.model.name)
        self._memo = Memo()
        self._scan_settings = judging.scan_settings_digest(job)
        self._join_settings = maturity.join_settings_digest(job)

    def steps(self) -> list[Step]:
        complete = [(place, run) for place, run in enumerate(self.runs) if not run.still_since]
        steps = [Step(run.scored_at, "judge", place) for place, run in complete]
        if self.job.model.actuals:
            maturing = (Step(self.job.due_at(run), "mature", place) for place, run in complete)
            steps += [step for step in maturing if step.at <= self.job.now]
        return sorted(steps)

    def tasks(self, step: Step) -> Generator[Task, None, None]:
        """Lazy: whether a task is due depends on the one before it."""
        sample_rows = SAMPLE_ROWS if step.kind == "judge" else 0
        with Material(self.job, self.references, self.runs[step.place], sample_rows) as material:
            yield from (self._judging if step.kind == "judge" else self._maturing)(material, step.place)

    def reload(self, place: int) -> None:
        """After a write that was rolled back."""
        with self.job.store.read() as connection:
            self.runs[place] = runs.find(connection, self.job.model.name, self.runs[place].key) or self.runs[place]

    def prune_snapshots(self, tx: Connection, before: int | None = None) -> None:
        spent = [run.key for run in self.runs[:before] if run.key in self._snapshots and self._is_spent(run)]
        if spent:
            snapshots.delete(tx, self.job.model.name, spent)
            self._snapshots.difference_update(spent)

    def _judging(self, material: Material, place: int) -> Iterator[Task]:
        job, run = self.job, material.run
        if run.bases.get("scan") != judging.scan_basis(self._scan_settings, self.references, run):
            yield Task("scan", lambda: self._scan(material, place))
        if not run.is_judged:
            return
        previous = self._previous(place, lambda each: each.is_judged)
        if run.bases["gate"] != judging.gate_basis(job, run, previous, self._accepted):
            yield Task("gate", lambda: self._judge_again(run))
        if run.gate == "block":
            return
        for stage in EARLY_STAGES:
            inputs = digest(run.bases["summaries"], stage.awaits_offers and self._offers_basis(run))
            if stage.applies(material) and run.bases.get(stage.name) != digest(inputs, run.bases["gate"]):
                yield Task(stage.name, partial(self._early, stage, material, place, inputs))

    def _maturing(self, material: Material, place: int) -> Iterator[Task]:
        job, run = self.job, material.run
        if not run.is_judged:
            return
        later = (self.runs[each] for each in range(place + 1, len(self.runs)))
        end = job.window_end(run)
        following = list(takewhile(lambda each: each.scored_at < end, later))
        thresholds = [job.threshold_of(version) for version in run.versions if version != run.champion]
        basis = digest(self._join_settings, end, run.bases["summaries"], job.decision_of(run), thresholds)
        may_be_revised = run.key in self._snapshots and run.bases.get("feeds") != self._feeds_basis(run)
        joins = run.gate != "block" and (run.bases.get("join") != basis or may_be_revised)
        previous = self._previous(place, lambda each: each.is_judged and "matured" in each.bases)
        if joins or run.bases.get("matured") != maturity.verdict_basis(job, run, previous, following):
            yield Task("actuals", lambda: self._mature(material, place, basis if joins else None, following))

    def _scan(self, material: Material, place: int) -> None:
        job, run, scanned = self.job, material.run, material.scan()
        if not scanned.summaries and run.gate is None:
            with job.write() as tx:
                runs.forget(tx, run)
                if job.model.runs and run is self.runs[-1]:
                    missing_runs.set_empty(job, tx, missing_runs.empty_run(run.key))
                elif job.model.runs:
                    note_absent(tx, run)
            return
        with changing(job, run) as tx:
            if _has_lost_rows(run, scanned):  # the results stand as they are
                run.fingerprint = run.bases["rows"]
                run.bases["scan"] = judging.scan_basis(self._scan_settings, self.references, run)
            elif run.fingerprint not in (None, scanned.fingerprint) and job.model.predictions.settle:
                run.fingerprint, run.still_since = scanned.fingerprint, job.now  # written to since it was found
            else:
                judging.store_scan(job, tx, self.references, run, scanned)
                judging.judge(job, tx, self.references, run)
                self._snapshots.add(run.key)
                self.prune_snapshots(tx, before=max(0, place - PREVIOUS_SNAPSHOTS))

    def _judge_again(self, run: Run) -> None:
        with changing(self.job, run) as tx:
            judging.judge(self.job, tx, self.references, run)

    def _early(self, stage: EarlyStage, material: Material, place: int, inputs: str) -> None:
        run, sums_key = material.run, f"{stage.name}-sums"
        earlier = [each for each in self.runs[:place] if each.is_judged and "bad-data" not in each.found]
        sums = stage.summarise(material, earlier) if run.bases.get(sums_key) != inputs else {}
        with changing(self.job, run) as tx:
            run.bases |= {sums_key: inputs, stage.name: digest(inputs, run.bases["gate"])}
            evaluations.append_all(tx, run, run.bases[sums_key], sums)
            evaluations.append_all(tx, run, run.bases[stage.name], stage.judge(material, tx, earlier))

    def _mature(self, material: Material, place: int, join_basis: str | None, following: list[Run]) -> None:
        job, run = self.job, material.run
        earlier = [each for each in self.runs[:place] if each.is_judged and "matured" in each.bases]
        token = self._feeds_token  # read first, so that a change during the join is noticed next time
        snapshot = material.snapshot() if join_basis else []
        joined = maturity.join(job, self.references, run, earlier, snapshot, self._memo) if snapshot else None
        with changing(job, run) as tx:
            if join_basis:
                maturity.store_join(tx, run, joined, join_basis)
                run.bases["feeds"] = maturity.feeds_basis(job, run, lambda: token)
            maturity.judge(job, tx, self.references, run, earlier, following)
        maturity.name_leak(job, self.references, run)

    def _previous(self, place: int, counts: Callable[[Run], bool]) -> Run | None:
        return next((self.runs[each] for each in range(place - 1, -1, -1) if counts(self.runs[each])), None)

    def _feeds_basis(self, run: Run) -> str:
        return maturity.feeds_basis(self.job, run, lambda: self._feeds_token)

    def _offers_basis(self, run: Run) -> str | None:
        model = self.job.model
        if not model.treatments:
            return None
        closes = self.job.window_end(run) if model.actuals else run.scored_at + _OFFERS_AWAITED
        return self._feeds_token if self.job.now < closes else "closed"

    @cached_property
    def _feeds_token(self) -> str:
        return maturity.feeds_token(self.job, self.runs[-1].rows or 0)

    def _is_spent(self, run: Run) -> bool:
        if run.bases.get("feeds") == "final":
            return True
        assert run.scanned_at
        if not self.job.model.actuals:
            return self.job.now > run.scored_at + _UNUSED_SNAPSHOT
        return datetime.now(UTC) > max(run.scanned_at, self.job.due_at(run)) + _WITHHELD_SNAPSHOT


def _has_lost_rows(run: Run, scanned: Scan) -> bool:
    """For a judged run that is read again, say for a new setting, after its rows were pruned."""
    return run.gate is not None and rows_in(scanned.fingerprint) < max(1, rows_in(run.fingerprint))
