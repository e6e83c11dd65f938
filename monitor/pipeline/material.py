"""A run's rows, as the stages of one step need them. Each form is fetched at most once."""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow as pa

from monitor.pipeline.job import Job
from monitor.pipeline.profiles import References
from monitor.pipeline.scanning.scan import Scan, sampled_ids, scan_run
from monitor.store import snapshots
from monitor.store.runs import Run

_WORTH_FILTERING = 5  # times the sample's rows


class Material(ExitStack):
    def __init__(self, job: Job, references: References, run: Run, sample_rows: int = 0) -> None:
        super().__init__()
        self.job, self.references, self.run = job, references, run
        self._sample_rows = sample_rows
        self._scan: Scan | None = None

    def scan(self) -> Scan:
        if self._scan is None:
            self._scan = self._read()
            for version in self._scan.summaries:
                self.references.digest(version)  # now, since it cannot be worked out inside the write that follows
        return self._scan

    def snapshot(self) -> list[Path]:
        """The rows as they were judged. No files means that the store and the source have both lost them."""
        if not self._is_at_hand() and (stored := self.stored_snapshot(self.run)):
            return stored
        return self.scan().snapshot if self._is_unchanged() else []

    def sample(self) -> pa.Table | None:
        """The champion's features, which only the source holds."""
        run = self.run
        is_large = (run.rows or 0) > _WORTH_FILTERING * self._sample_rows and not self.job.model.predictions.file
        if self._scan is None and is_large and (snapshot := self.stored_snapshot(run)):
            # A gate has read the run already. Postgres now sends the sampled customers alone.
            ids = sampled_ids(snapshot, run.champion, self._sample_rows)
            part = self._read(ids)
            if run.champion in part.samples and part.summaries[run.champion].customers >= len(set(ids)):
                return part.samples[run.champion]
        return self.scan().samples.get(self.run.champion) if self._is_unchanged() else None

    def stored_snapshot(self, run: Run) -> list[Path]:
        with self.job.store.read() as connection:
            return snapshots.unpack(connection, run, self._folder())

    def _read(self, ids: Sequence[str] = ()) -> Scan:
        job, references, run = self.job, self.references, self.run
        expected = run.versions or references.likely_versions()
        return scan_run(
            job.source, job.model, run.key, references.grid, self._folder(), job.settings.compute,
            self._sample_rows, expected, ids,
        )  # fmt: skip

    def _is_at_hand(self) -> bool:
        return self._scan is not None and self._is_unchanged()

    def _is_unchanged(self) -> bool:
        return self.scan().fingerprint == self.run.bases["rows"]

    def _folder(self) -> Path:
        return Path(self.enter_context(TemporaryDirectory(prefix="scorewatch-")))
