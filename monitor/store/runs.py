"""Every run that has been seen, how far its stages have got, and its present result."""

from dataclasses import asdict, dataclass, field, fields
from datetime import datetime
from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Column,
    ColumnElement,
    Connection,
    Index,
    LargeBinary,
    ScalarSelect,
    Select,
    Text,
    func,
    select,
    tuple_,
    union,
)

from monitor.errors import NotFoundError
from monitor.results.findings import Kind
from monitor.results.gate import Gate
from monitor.results.run import RunResult
from monitor.store.schema import Instant, decode, encode, json_of, put, table

REFERENCE = "reference "  # a run's bases hold one such key for each version that scored it

runs = table(
    "runs",
    Column("model", Text, primary_key=True),
    Column("key", Text, primary_key=True),
    Column("scored_at", Instant, nullable=False),
    Column("mark", Text),
    Column("fingerprint", Text),
    Column("still_since", Instant),
    Column("scanned_at", Instant),
    Column("version", Text),
    Column("rows", BigInteger),
    Column("gate", Text),
    Column("actuals", Text, nullable=False),
    Column("found", JSON, nullable=False),
    Column("decision", JSON, nullable=False),
    Column("bases", JSON, nullable=False),
    Column("result", LargeBinary, nullable=False),
    Index(None, "model", "scored_at", "key"),
)


@dataclass
class Run:
    model: str
    key: str
    scored_at: datetime
    mark: str | None = None  # the source's cheap sign of change
    fingerprint: str | None = None  # of the rows as last seen
    still_since: datetime | None = None  # set while the run waits to settle
    scanned_at: datetime | None = None  # by the real clock
    version: str | None = None  # the champion of this run; "" where versions are not recorded
    rows: int | None = None
    gate: Gate | None = None  # none until it is judged
    actuals: str = "none"
    found: list[Kind] = field(default_factory=list)  # the kinds of its warnings and critical findings
    decision: dict[str, Any] = field(default_factory=dict)
    bases: dict[str, str] = field(default_factory=dict)  # what each stage was last computed from

    @property
    def position(self) -> tuple[datetime, str]:
        return self.scored_at, self.key

    @property
    def champion(self) -> str:
        return self.version or ""

    @property
    def versions(self) -> list[str]:
        """All that scored it."""
        return [key.removeprefix(REFERENCE) for key in self.bases if key.startswith(REFERENCE)]

    @property
    def has_usable_actuals(self) -> bool:
        """Whether its outcomes may count as evidence about the model or the programme."""
        return self.actuals in ("provisional", "final") and "bad-data" not in self.found

    @property
    def is_judged(self) -> bool:
        return self.gate is not None and self.still_since is None


_STATE = [runs.c[each.name] for each in fields(Run)]
_JUDGED = runs.c.gate.is_not(None) & runs.c.still_since.is_(None)
_POSITION = tuple_(runs.c.scored_at, runs.c.key)


def save(tx: Connection, run: Run, result: RunResult | None = None) -> None:
    """A new run needs its result; later the stored one stays unless another is given."""
    values = asdict(run) | ({"result": encode(result)} if result else {})
    put(tx, runs, {"model": values.pop("model"), "key": values.pop("key")}, **values)


def forget(tx: Connection, run: Run) -> None:
    tx.execute(runs.delete().filter_by(model=run.model, key=run.key))


def find(connection: Connection, model: str, key: str) -> Run | None:
    row = connection.execute(select(*_STATE).filter_by(model=model, key=key)).first()
    return Run(*row) if row else None


def get(connection: Connection, model: str, key: str) -> Run:
    if (run := find(connection, model, key)) is None:
        raise _not_seen(model, key)
    return run


def listed(
    connection: Connection,
    model: str,
    *,
    last: int | None = None,
    until: datetime | None = None,
    before: Run | None = None,
    judged: bool = False,
) -> list[Run]:
    """Oldest first. Cheap: no result is loaded."""
    query = _window(select(*_STATE), model, last, until, before, judged)
    return [Run(*row) for row in reversed(connection.execute(query).all())]


def last_usable(connection: Connection, run: Run) -> str | None:
    query = _window(select(runs.c.key), run.model, 1, before=run, judged=True)
    key: str | None = connection.scalar(query.where(runs.c.gate != "block"))
    return key


def standings(connection: Connection, models: list[str]) -> dict[str, dict[str, Any]]:
    """The newest runs of each model, as ModelStatus names them. Index lookups in one query, for many models."""
    other = runs.alias().c

    def newest(*conditions: ColumnElement[bool]) -> ScalarSelect[str]:
        query = select(other.key).where(other.model == names.c.name, *conditions).correlate(names)
        return query.order_by(other.scored_at.desc(), other.key.desc()).limit(1).scalar_subquery()

    names = select(runs.c.model.label("name")).where(runs.c.model.in_(models)).distinct().subquery()
    judged = other.gate.is_not(None) & other.still_since.is_(None)
    query = select(
        names.c.name,
        runs.c.key.label("last_run"),
        func.nullif(runs.c.version, "").label("version"),
        runs.c.scored_at,
        runs.c.rows,
        runs.c.gate,
        newest(judged, other.gate != "block").label("last_usable_run"),
        newest(other.actuals.in_(["provisional", "final"])).label("last_matured_run"),
        func.nullif(newest(), func.coalesce(runs.c.key, "")).label("pending_run"),
    ).select_from(names.outerjoin(runs, (runs.c.model == names.c.name) & (runs.c.key == newest(judged))))
    return {row.pop("name"): row for row in map(dict, connection.execute(query).mappings())}


def result(connection: Connection, model: str, key: str) -> RunResult:
    payload = connection.scalar(select(runs.c.result).filter_by(model=model, key=key))
    if payload is None:
        raise _not_seen(model, key)
    return decode(RunResult, payload)


def results_json(connection: Connection, model: str, last: int | None, before: Run | None = None) -> list[bytes]:
    """Oldest first, as stored, for callers that only pass them on."""
    query = _window(select(runs.c.result), model, last, before=before)
    return [json_of(payload) for payload in reversed(connection.scalars(query).all())]


def results(connection: Connection, model: str, last: int | None, before: Run | None = None) -> list[RunResult]:
    """Oldest first."""
    return [RunResult.model_validate_json(each) for each in results_json(connection, model, last, before)]


def first_scored_at(connection: Connection, model: str) -> datetime | None:
    query = select(runs.c.scored_at).where(runs.c.model == model, _JUDGED)
    first: datetime | None = connection.scalar(query.order_by(runs.c.scored_at).limit(1))
    return first


def pending_keys(connection: Connection, model: str) -> list[str]:
    query = select(runs.c.key).where(runs.c.model == model, ~_JUDGED)
    return list(connection.scalars(query.order_by(runs.c.scored_at)))


def recent_results(
    connection: Connection, model: str, last: int, scored_until: datetime | None, matured_until: datetime | None
) -> dict[str, bytes]:
    """The last judged runs and the last matured ones, as JSON by key, oldest first."""
    scored = _window(select(runs.c.key), model, last, scored_until, judged=True)
    matured = _window(select(runs.c.key), model, last, matured_until, judged=True)
    matured = matured.where(runs.c.actuals.in_(["withheld", "provisional", "final"]))
    keys = union(select(scored.subquery()), select(matured.subquery()))
    wanted = select(runs.c.key, runs.c.result).where(runs.c.model == model, runs.c.key.in_(keys))
    return {key: json_of(result) for key, result in connection.execute(wanted.order_by(runs.c.scored_at, runs.c.key))}


def _window(
    query: Select[Any],
    model: str,
    last: int | None,
    until: datetime | None = None,
    before: Run | None = None,
    judged: bool = False,
) -> Select[Any]:
    query = query.where(runs.c.model == model)
    if until:
        query = query.where(runs.c.scored_at <= until)
    if before:
        query = query.where(before.position > _POSITION, runs.c.key != before.key)
    if judged:
        query = query.where(_JUDGED)
    return query.order_by(runs.c.scored_at.desc(), runs.c.key.desc()).limit(last)


def _not_seen(model: str, key: str) -> NotFoundError:
    return NotFoundError(
        f"No run {key!r} of {model} has been seen. `scorewatch runs {model}` lists the runs, and "
        "`scorewatch process` looks for new ones."
    )
