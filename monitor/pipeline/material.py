"""A run's rows, as the stages of one step need them. Each form is fetched at most once."""

from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow as pa

from monitor.pipeline.job import Job
from monitor.pipeline.profiles import References
from monitor.pipeline.scanning.scan import Scan, scan_run
from monitor.store import snapshots
from monitor.store.runs import Run


class Material(ExitStack):
    def __init__(self, job: Job, references: References, run: Run, sample_rows: int = 0) -> None:
        super().__init__()
        self.job, self.references, self.run = job, references, run
        self._sample_rows = sample_rows
        self._scan: Scan | None = None

    def scan(self) -> Scan:
        if self._scan is None:
            job, references = self.job, self.references
            expected = self.run.versions or references.likely_versions()
            self._scan = scan_run(
                job.source, job.model, self.run.key, references.grid, self._folder(), job.settings.compute,
                self._sample_rows, expected,
            )  # fmt: skip
            for version in self._scan.summaries:
                references.digest(version)  # now, since it cannot be worked out inside the write that follows
        return self._scan

    def snapshot(self) -> list[Path]:
        """The rows as they were judged. No files means that the store and the source have both lost them."""
        if not self._is_at_hand() and (stored := self.stored_snapshot(self.run)):
            return stored
        return self.scan().snapshot if self._is_unchanged() else []

    def sample(self) -> pa.Table | None:
        """The champion's features, which only the source holds."""
        return self.scan().samples.get(self.run.champion) if self._is_unchanged() else None

    def stored_snapshot(self, run: Run) -> list[Path]:
        with self.job.store.read() as connection:
            return snapshots.unpack(connection, run, self._folder())

    def _is_at_hand(self) -> bool:
        return self._scan is not None and self._is_unchanged()

    def _is_unchanged(self) -> bool:
        return self.scan().fingerprint == self.run.bases["rows"]

    def _folder(self) -> Path:
        return Path(self.enter_context(TemporaryDirectory(prefix="scorewatch-")))
