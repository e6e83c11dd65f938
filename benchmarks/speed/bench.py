"""The measurements of one workload."""

import json
import shutil
import sqlite3
import sys
import time
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import cached_property
from pathlib import Path

from benchmarks.speed.measure import Measured, measure, median_of
from benchmarks.speed.workload import FIRST_RUN
from monitor.config.load import load_settings
from monitor.operations.process import process
from monitor.operations.session import Session
from monitor.store.database import open_store
from tests.support.programs import ROOT, program
from tests.support.projects import INSTALLED_COMMAND

_DUE = datetime.combine(FIRST_RUN, datetime.min.time(), UTC) + timedelta(days=30)
_BEFORE_DUE, _AFTER_DUE = _DUE - timedelta(hours=12), _DUE + timedelta(days=1)


class Bench:
    """Its steps build on each other, in the order in which they stand here."""

    def __init__(self, workload, url, folder, repeats):
        self.workload, self.url, self.repeats = workload, url, repeats
        self.folder = folder / workload.schema
        self.store = self.folder / ".scorewatch"
        print(f"Preparing {workload}", file=sys.stderr)
        workload.create(url)
        shutil.rmtree(self.folder, ignore_errors=True)
        self.folder.mkdir(parents=True)
        (self.folder / "scorewatch.toml").write_text(workload.config())

    @cached_property
    def floor(self):
        return median_of(self.repeats, lambda: self._copy(self.workload.last_run, "/dev/null"))

    def profiling(self):
        self.scorewatch("models")  # creates the store
        return self._from_this_store("reprofile", "bench")

    def gate(self):
        """Of the last run, with the earlier ones in the store. Also notes the store's growth, and the snapshot's."""
        for key in self.workload.keys[:-1]:
            self.scorewatch("gate", "bench", key)
        before = self._stored_bytes()
        measured = self._from_this_store("gate", "bench", self.workload.keys[-1], "--json")
        assert json.loads(measured.output)["rows"] == self.workload.rows
        self.growth, self.snapshot = (now - then for now, then in zip(self._stored_bytes(), before, strict=True))
        return measured

    def maturing(self):
        self.scorewatch("process", "--as-of", _BEFORE_DUE.isoformat())
        measured = self._from_this_store("process", "--as-of", _AFTER_DUE.isoformat())
        result = json.loads(self.scorewatch("show", "bench", self.workload.keys[0], "--json").output)
        assert result["performance"] and result["holdout"], result["actuals"]
        return measured

    def idle_poll(self):
        """Within a running process, as `serve` polls."""
        settings = load_settings(self.folder / "scorewatch.toml")
        with open_store(settings) as store:

            def poll():
                started = time.perf_counter()
                process(Session(settings, store, actor="bench"), _AFTER_DUE)
                return Measured(time.perf_counter() - started)

            return median_of(9, poll)

    def csv_drift(self):
        for name, query in (("reference.csv", self.workload.reference), ("run.csv", self.workload.last_run)):
            self._copy(query, self.folder / name, "(FORMAT csv, HEADER)")
        return median_of(self.repeats, lambda: self.scorewatch("drift", "reference.csv", "run.csv"))

    def peer(self, name, python=sys.executable):
        """Once, since some take minutes. Gives its figures too."""
        queries = self.workload.reference, self.workload.last_run
        measured = measure(python, "-m", "benchmarks.speed.peers", name, *queries, folder=ROOT)
        figures = json.loads(measured.output.splitlines()[-1])
        if "seconds" in figures:
            measured = replace(measured, seconds=figures["seconds"], cpu_seconds=None)
        return measured, figures

    def scorewatch(self, *arguments):
        return measure(INSTALLED_COMMAND, *arguments, folder=self.folder)

    def _from_this_store(self, *arguments):
        """Each repeat starts from the store as it is now."""
        kept = Path(shutil.copytree(self.store, self.folder / "kept"))

        def once():
            shutil.rmtree(self.store)
            shutil.copytree(kept, self.store)
            return self.scorewatch(*arguments)

        measured = median_of(self.repeats, once)
        shutil.rmtree(kept)
        return measured

    def _copy(self, query, target, options=""):
        psql = program("psql", "postgresql-client")
        return measure(psql, "-X", self.url, "-o", target, "-c", f"COPY ({query}) TO STDOUT {options}")

    def _stored_bytes(self):
        with closing(sqlite3.connect(next(self.store.glob("*.db")))) as store:
            return store.execute(
                "SELECT (SELECT page_count - freelist_count FROM pragma_page_count, pragma_freelist_count)"
                " * (SELECT page_size FROM pragma_page_size), total(length(data)) FROM scorewatch_snapshots"
            ).fetchone()
