"""Loads earlier runs for the checks. The amount is bounded, so the thousandth run costs what the fiftieth did."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from sqlalchemy import Connection

from monitor.checks.history import History, Judged
from monitor.pipeline.job import Job
from monitor.results.base import Record
from monitor.store import evaluations
from monitor.store.evaluations import Stage
from monitor.store.runs import Run

S = TypeVar("S", bound=Record)
V = TypeVar("V", bound=Record)

_EARLY_RUNS = 12
_RECENT_RUNS = 26


@dataclass(frozen=True)
class Track(Generic[S, V]):
    """Where one check's summaries and verdicts are stored."""

    summary_stage: Stage
    summary_type: type[S]
    verdict_stage: Stage
    verdict_type: type[V]

    def summary(self, job: Job, connection: Connection, run: Run) -> S | None:
        stored = evaluations.payloads(connection, run.model, [run.key], [self.summary_stage])
        payload = stored.get((run.key, self.summary_stage, run.champion))
        return job.decoded(self.summary_type, payload) if payload else None

    def judged(
        self, job: Job, connection: Connection, runs: Sequence[Run], version: str | None = None
    ) -> list[Judged[S, V]]:
        """Those of the runs that have both; of one version, or else of each run's champion."""
        stages = [self.summary_stage, self.verdict_stage]
        stored = evaluations.payloads(connection, job.model.name, [run.key for run in runs], stages)
        found = []
        for run in runs:
            own = run.champion if version is None else version
            summary, verdict = (stored.get((run.key, stage, own)) for stage in stages)
            if summary and verdict:
                records = job.decoded(self.summary_type, summary), job.decoded(self.verdict_type, verdict)
                found.append(Judged(run.key, job.settings.local(run.scored_at), *records))
        return found

    def history(self, job: Job, connection: Connection, runs: Sequence[Run]) -> History[S, V]:
        return History(
            early=self.judged(job, connection, runs[:_EARLY_RUNS]),
            recent=self.judged(job, connection, runs[-_RECENT_RUNS:]),
        )
