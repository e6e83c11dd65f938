"""Writes a small store of the current format, to be committed before a release and never changed after it.

python -m tests.store.formats.make
"""

import lzma
import os
import sqlite3
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from monitor.demo.incidents import Incident
from monitor.demo.project import write_files
from monitor.demo.simulator import Simulation
from monitor.store.database import REVISION
from tests.support.business import channel
from tests.support.projects import scorewatch
from tests.support.receiver import Receiver

os.environ["SCOREWATCH_USER"] = "owner"
with TemporaryDirectory() as path:
    folder, target = Path(path), Path(__file__).parent / REVISION
    business = Simulation(800, weeks=0, holdout_share=0.4, incidents=[Incident("unit-change", start=6)])
    business.add_version("v2")
    business.references = {version: rows.slice(0, 1200) for version, rows in business.references.items()}
    business.advance(7)
    with Receiver() as receiver:
        config = write_files(business, folder, extra=channel(receiver))
        scorewatch(folder, "process", "--as-of", business.now.isoformat())
        scorewatch(folder, "retrain", "request", "churn")
        scorewatch(folder, "retrain", "submit", 1, "--version", "v2", "--trained-through", "2025-01-01")
    target.mkdir(exist_ok=True)
    (target / config.name).write_text(config.read_text().removesuffix(channel(receiver)))
    with closing(sqlite3.connect(folder / ".scorewatch/store.db")) as store:
        store.execute("VACUUM INTO ?", [str(folder / "whole.db")])
    (target / "store.db.xz").write_bytes(lzma.compress((folder / "whole.db").read_bytes()))
