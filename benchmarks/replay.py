"""Whether a run costs the same late in a long replay as early in it.

python -m benchmarks.replay
"""

import time
from pathlib import Path
from tempfile import TemporaryDirectory

from monitor.config.load import load_settings
from monitor.demo.project import write_files
from monitor.demo.simulator import Simulation
from monitor.operations.process import process
from monitor.operations.session import Session
from monitor.store.database import open_store

YEARS = 3

with TemporaryDirectory() as folder:
    business, clock = Simulation(5000, weeks=52 * YEARS), []
    settings = load_settings(write_files(business, Path(folder)))
    with open_store(settings) as store:
        process(Session(settings, store, "benchmark"), business.now, lambda *_: clock.append(time.process_time()))
steps = (len(clock) - 1) // YEARS  # a week has two: its run is judged, and an earlier one matures
for year in range(YEARS):
    print(f"Year {year + 1}: {2000 * (clock[(year + 1) * steps] - clock[year * steps]) / steps:.0f} ms of CPU a run")
