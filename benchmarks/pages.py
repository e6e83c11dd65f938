"""Times pages, API reads and the weekly report, with 50 models and three years of weekly runs.

    python -m benchmarks.pages [--dir D]

Two models go through the pipeline: the simulated business, with its holdout, and one whose 30 features all drift.
The other 48 are copies of their rows in the store. Each request asks for another model, with no chart cached.
"""

import argparse
import gc
import os
import re
import shutil
import statistics
import tempfile
import time
from pathlib import Path

from fastapi.testclient import TestClient
from sqlalchemy import select

from monitor.config.load import load_settings
from monitor.demo.incidents import Incident
from monitor.demo.project import write_files
from monitor.demo.simulator import Simulation
from monitor.reporting import svg
from monitor.results.run import RunResult
from monitor.store.database import open_store
from monitor.store.schema import decode, encode, metadata
from monitor.web.app import create_app
from tests.support.frames import LABELS, TASKS, frame, key, write_project
from tests.support.projects import installed, scorewatch
from tests.support.service import serving

WEEKS, COPIES = 156, 24
ADDRESSES = [
    "/",
    "/models/{model}",
    f"/models/{{model}}/runs/{key(WEEKS - 7)}",
    "/models/{model}/columns/{column}",
    "/reports/{model}/latest",
    "/reports",
    "/alerts",
    "/api/v1/models",
    "/api/v1/models/{model}/runs",
    f"/api/v1/models/{{model}}/runs/{key(WEEKS - 7)}",
    "/api/v1/alerts",
]
COLUMNS = {"churn": "tenure_months", "m": "x0"}


def build(folder: Path) -> None:
    runs = [frame(week + 1, 2000, features=29, shift=week / WEEKS) for week in range(WEEKS)]
    write_project(folder, frame(0, 4000, features=29), runs, TASKS["binary"] + '\nsegments = ["plan"]', LABELS)
    business = Simulation(10_000, weeks=WEEKS, incidents=[Incident("offers-wear-off", start=WEEKS - 20)])
    config = write_files(business, folder, extra=(folder / "scorewatch.toml").read_text())
    scorewatch(folder, "process", "--as-of", business.now.isoformat())

    text = config.read_text()
    config.write_text(text + "".join(re.sub(r"\[models\.(\w+)", rf"[models.\1_{n}", text) for n in range(COPIES)))
    with open_store(load_settings(config)) as store, store.write() as tx:
        for name in ("runs", "evaluations", "references", "champions", "reports", "alerts"):
            table = metadata.tables[f"scorewatch_{name}"]
            rows = [dict(row) for row in tx.execute(select(table)).mappings()]
            for n in range(COPIES):
                tx.execute(table.insert(), [copied(row, f"{row['model']}_{n}") for row in rows])


def copied(row: dict, model: str) -> dict:
    row = {name: value for name, value in row.items() if name != "id"} | {"model": model}
    if "result" in row:
        row["result"] = encode(decode(RunResult, row["result"]).model_copy(update={"model": model}))
    return row


def time_requests(client, clock, copies: range) -> None:
    for address in ADDRESSES:
        times = []
        for original, column in COLUMNS.items():
            for n in copies:
                svg.draw.cache_clear()
                start = clock()
                response = client.get(address.format(model=f"{original}_{n}", column=column))
                times.append((clock() - start) * 1000)
                response.raise_for_status()
        print(f"  {address:44} median {statistics.median(times):4.0f} ms, worst {max(times):4.0f} ms")


def main(folder: Path) -> None:
    if not (folder / "scorewatch.toml").exists():
        build(folder)
    for model in COLUMNS:
        before, start = os.times(), time.perf_counter()
        installed(folder, "report", model, "-o", "report.html")
        cpu = sum(os.times()[2:4]) - sum(before[2:4])
        size = (folder / "report.html").stat().st_size / 1000
        print(f"`report {model}`: {time.perf_counter() - start:.1f} s, of CPU {cpu:.1f} s; {size:.0f} kB")

    print("Idle service, CPU time:")
    settings = load_settings(folder / "scorewatch.toml")
    with open_store(settings) as store:
        client = TestClient(create_app(settings, store), "http://127.0.0.1")
        gc.freeze()  # as `serve` does
        time_requests(client, time.process_time, range(5))

    # The copies have never been processed under their own names, so the scheduler is busy with them throughout.
    print("`serve` while it scans and judges, wall time. Copies share cached charts, so go by the worst:")
    with tempfile.TemporaryDirectory() as scratch, serving(Path(shutil.copytree(folder, f"{scratch}/busy"))) as client:
        time_requests(client, time.perf_counter, range(20, COPIES))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dir", type=Path, help="Keep the project here, and reuse it.")
    with tempfile.TemporaryDirectory() as scratch:
        main(parser.parse_args().dir or Path(scratch))
