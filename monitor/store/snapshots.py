"""Narrow Parquet copies of runs, kept until their actuals are final."""

from collections.abc import Collection, Iterable
from pathlib import Path

from sqlalchemy import Column, Connection, Integer, LargeBinary, Text, select

from monitor.store.runs import Run
from monitor.store.schema import table

_CHUNK_BYTES = 4 << 20  # so that memory stays flat whatever the size of a file

snapshots = table(
    "snapshots",
    Column("model", Text, primary_key=True),
    Column("run", Text, primary_key=True),
    Column("file", Integer, primary_key=True),
    Column("chunk", Integer, primary_key=True),
    Column("data", LargeBinary, nullable=False),
)


def replace(tx: Connection, run: Run, files: Iterable[Path]) -> None:
    delete(tx, run.model, [run.key])
    for number, path in enumerate(files):
        with path.open("rb") as file:
            for chunk, data in enumerate(iter(lambda: file.read(_CHUNK_BYTES), b"")):
                tx.execute(
                    snapshots.insert(),
                    {"model": run.model, "run": run.key, "file": number, "chunk": chunk, "data": data},
                )


def unpack(connection: Connection, run: Run, folder: Path) -> list[Path]:
    """Writes the run's snapshot into an empty folder. No files means that there is none."""
    folder.mkdir(parents=True, exist_ok=True)
    query = select(snapshots.c.file, snapshots.c.data).filter_by(model=run.model, run=run.key)
    for number, data in connection.execute(query.order_by("file", "chunk").execution_options(yield_per=1)):
        with (folder / f"{number:05}.parquet").open("ab") as file:
            file.write(data)
    return sorted(folder.iterdir())


def held(connection: Connection, model: str) -> set[str]:
    return set(connection.scalars(select(snapshots.c.run).filter_by(model=model, file=0, chunk=0)))


def delete(tx: Connection, model: str, runs: Collection[str]) -> None:
    tx.execute(snapshots.delete().where(snapshots.c.model == model, snapshots.c.run.in_(runs)))
