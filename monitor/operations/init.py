"""Looks at a user's tables or files, and writes a first scorewatch.toml."""

import os
import re
import tomllib
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from pydantic import BaseModel, ValidationError

from monitor.config.datasets import Dataset
from monitor.config.settings import Settings
from monitor.errors import InputError
from monitor.operations import roles
from monitor.operations.config_text import config_text
from monitor.operations.locate import feature_table, locate, origin_of
from monitor.operations.roles import first, named
from monitor.results.base import Record
from monitor.sources.columns import find_column, require_column
from monitor.sources.datasets import describe
from monitor.sources.glance import Glance, glance
from monitor.sources.postgres import table_sql
from monitor.sources.source import Source, source_of
from monitor.sources.sql import identifier
from monitor.words import listed

T = TypeVar("T", bound=BaseModel)

_PASSWORD = re.compile(r"(://[^/:@]*):.*(?=@)|(?<=[?&])(ssl)?password=[^&]*&?")


@dataclass(frozen=True)
class Hints:
    """What the user said. Whatever is None is guessed."""

    url: str | None = field(default=None, repr=False)
    reference: str | None = None
    predictions: str | None = None
    actuals: str | None = None
    name: str | None = None
    task: str | None = None
    id: str | None = None
    score: str | None = None
    run: str | None = None
    time: str | None = None
    label: str | None = None
    positive: str | None = None
    csv: dict[str, str] = field(default_factory=dict)  # keys for every file


class Proposal(Record):
    path: str
    model: str
    keys: dict[str, Any]  # as written under [models.<model>]
    features: list[str]
    notes: list[str]


@dataclass(frozen=True)
class _Roles:
    id: str | None
    run: str | None
    time: str | None
    version: str | None
    score: str | dict[str, str] | None
    holdout: dict[str, Any]
    label: str | None = None

    @property
    def single_score(self) -> str | None:
        return self.score if isinstance(self.score, str) else None

    @property
    def columns(self) -> set[str]:
        scores = self.score.values() if isinstance(self.score, dict) else [self.score]
        arms = map(self.holdout.get, ("column", "treated"))
        return set(filter(None, (self.id, self.run, self.time, self.version, self.label, *scores, *arms)))


def init(path: Path, hints: Hints, *, force: bool = False) -> Proposal:
    if path.exists() and not force:
        raise InputError(f"{path} is already there. Edit it, name another with --config, or replace it with --force.")
    folder, notes = path.absolute().parent, list[str]()
    url = os.path.expandvars(hints.url) if hints.url and "${" in hints.url else hints.url
    source = source_of(_parsed(Settings, {"folder": folder, "source": _set(url=url)}, folder))
    given = {"reference": hints.reference, "predictions": hints.predictions, "actuals": hints.actuals}
    origins = {role: origin_of(name, folder, bool(hints.url)) for role, name in locate(source, given).items()}
    origins = {role: origin | hints.csv if "file" in origin else origin for role, origin in origins.items()}

    model, features, reasons = _propose(source, origins, hints, notes)
    name = hints.name or _name(model)
    text = config_text(name, hints.url and _without_password(hints.url, notes), model, reasons)
    _parsed(Settings, {"folder": folder, "models": tomllib.loads(text)["models"]}, folder)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Name another place with --config.") from None
    return Proposal(path=str(path), model=name, keys=model, features=features, notes=notes)


def _propose(
    source: Source, origins: dict[str, dict[str, str]], hints: Hints, notes: list[str]
) -> tuple[dict[str, Any], list[str], dict[str, str]]:
    """The model's keys, its features, and why the other columns are left out."""
    said = [name for name in (hints.id, hints.score, hints.run, hints.time, hints.label) if name]
    reference = _look(source, origins["reference"], said)
    said += list(reference.columns)
    predictions = _look(source, origins["predictions"], said)
    if query := _joined_with_features(source, reference, predictions, hints):
        origins = origins | {"predictions": {"query": query}}
        predictions = _look(source, origins["predictions"], said)
    for name in filter(None, (hints.id, hints.score, hints.run, hints.time)):
        require_column(name, predictions.columns, predictions.dataset.origin)
    actuals = _look(source, origins["actuals"], [*said, *predictions.columns]) if "actuals" in origins else None

    found = _roles(reference, predictions, actuals, hints)
    score, label, version = found.score, found.label, found.version
    labelled = next((each for each in (reference, actuals, predictions) if each and label in each.columns), None)
    if label and not labelled:
        require_column(label, reference.columns, reference.dataset.origin)
    reference_label = label if labelled is reference else None
    reasons = roles.unwatched(reference, predictions, reference_label, found.columns)
    features = [name for name in reference.columns if name not in found.columns and name not in reasons]
    _note_gaps(score, reasons, features, notes)

    task, positive = hints.task or _task(predictions, score, labelled, label), hints.positive
    if label and labelled and isinstance(score, dict):
        score = roles.spelled_as_labels(score, labelled, label)
    elif label and labelled and task == "binary":
        positive = positive or roles.guess_positive(labelled, label, found.single_score)
    scored, id_, run = _with_id_and_run(origins["predictions"], predictions, found, notes)
    own_labels = scored | _set(label=label, run=run, window="30d") if score and label in predictions.columns else None
    model = _set(
        task=task,
        id=id_,
        score=score,
        positive=positive,
        champion=version and _champion(predictions, version),
        categorical=roles.guess_codes(reference, features),
        segments=roles.guess_segments(reference, features),
        exclude=list(reasons),
        reference=origins["reference"] | _set(label=reference_label, version=version in reference.columns and version),
        predictions=scored | _set(run=run, time=found.time, version=version),
        actuals=_actuals(origins["actuals"], actuals, id_, run, label) if actuals else own_labels,
        holdout=found.holdout,
    )
    return model, features, reasons


def _roles(reference: Glance, predictions: Glance, actuals: Glance | None, hints: Hints) -> _Roles:
    version = first(named(roles.VERSION, predictions.of_type("text", "integer", "number")))
    run = hints.run or roles.guess_run(predictions, reference)
    found = _Roles(
        id=hints.id or roles.guess_id(predictions, run, version),
        run=run,
        time=hints.time or roles.guess_time(predictions, run),
        version=version,
        score=hints.score or roles.guess_score(predictions),
        holdout=_holdout(predictions),
    )
    label = hints.label or roles.guess_label(reference, predictions, actuals, found.single_score, found.columns)
    return replace(found, label=label)


def _look(source: Source, origin: dict[str, str], spelled: list[str]) -> Glance:
    dataset = _parsed(Dataset, origin, source.folder)
    if (seen := glance(source, dataset, spelled)) is None:
        raise InputError(f"There are no rows in {dataset.origin} to tell its columns' roles from. Add some first.")
    return seen


def _joined_with_features(source: Source, reference: Glance, scores: Glance, hints: Hints) -> str | None:
    """Where most features are not beside the scores, but in a table with the same id and run."""
    lacking = [name for name in reference.columns if name not in scores.columns]
    if not scores.dataset.table or 2 * len(lacking) < len(reference.columns) or not (table := feature_table(source)):
        return None
    scored, features = (describe(source, dataset) for dataset in (scores.dataset, Dataset(table=table)))
    run = hints.run or roles.guess_run(scores, reference)
    keys = [find_column(name or "", scored) for name in (hints.id or roles.guess_id(scores, run), run)]
    added = [f"f.{identifier(name)}" for name in features if not find_column(name, scored)]
    if not added or not all(key in features for key in keys):
        return None
    using = ", ".join(identifier(key) for key in keys if key)
    return (
        f"SELECT s.*, {', '.join(added)} FROM {table_sql(source, scores.dataset)} s LEFT JOIN {table} f USING ({using})"
    )


def _parsed(section: type[T], keys: dict[str, Any], folder: Path) -> T:
    try:
        return section.model_validate(keys, context={"folder": folder})
    except ValidationError as error:
        fault = error.errors()[0]
        raise InputError(f"{'.'.join(map(str, fault['loc']))}: {fault['msg'].removeprefix('Value error, ')}.") from None


def _set(**keys: Any) -> dict[str, Any]:
    return {key: value for key, value in keys.items() if value}


def _holdout(predictions: Glance) -> dict[str, Any]:
    flags = predictions.of_type("boolean", "integer", "text")
    for column in named(roles.HOLDOUT, flags):
        if (arms := roles.guess_arms(predictions, column)) is not None:
            return {"column": column} | arms | _set(treated=first(named(roles.TREATED, flags)))
    return {}


def _task(predictions: Glance, score: str | dict[str, str] | None, labelled: Glance | None, label: str | None) -> str:
    if isinstance(score, dict):
        return "multiclass"
    if labelled and label:
        if labelled.distinct(label) <= 2:
            return "binary"
        return "multiclass" if labelled.columns[label].type == "text" and not score else "regression"
    return "regression" if score and not roles.is_probability(predictions.numbers(score)) else "binary"


def _champion(predictions: Glance, version: str) -> str | None:
    """Needed only where the first run has several versions: the one with most rows."""
    versions, codes = predictions.levels(version)
    return versions[int(np.bincount(codes[codes >= 0]).argmax())] if len(versions) > 1 else None


def _with_id_and_run(
    origin: dict[str, str], predictions: Glance, found: _Roles, notes: list[str]
) -> tuple[dict[str, str], str, str]:
    """Where a role has no column, a query adds one if it can."""
    id_, run, time, added = found.id, found.run, found.time, []
    columns = listed(list(predictions.columns), 30)
    if not run:
        if not time or "query" in origin:
            raise InputError(
                f"No column of {predictions.dataset.origin} seems to tell one scoring run from the next. "
                f"Name it with --run, or add one, such as the scoring date. The columns are {columns}."
            )
        run = "scoring_day"
        added.append(f"CAST({identifier(time)} AS date) AS {run}")
        notes.append(f"No column names the run, so each day of {time} is one. Change the query if runs are longer.")
    if not id_:
        if "file" not in origin:
            raise InputError(
                f"No column of {predictions.dataset.origin} is unique within a run. Name the id with --id. "
                f"The columns are {columns}."
            )
        id_ = "row_id"
        added.append(f"row_number() OVER () AS {id_}")
        notes.append("No column is unique within a run, so rows are numbered. Actuals from elsewhere need a real id.")
    if added:
        keys = {key: value for key, value in origin.items() if key != "table"}
        rows = "file" if "file" in origin else table_sql(predictions.source, predictions.dataset)
        origin = keys | {"query": f"SELECT *, {', '.join(added)} FROM {rows}"}
    return origin, id_, run


def _actuals(origin: dict[str, str], actuals: Glance, id_: str, run: str, label: str | None) -> dict[str, Any]:
    own_id = id_ if id_ in actuals.columns else first(named(roles.ID, actuals.columns))
    own_run = run if run in actuals.columns else first(named(roles.RUN[:3], actuals.columns))
    rest = [name for name in actuals.columns if name not in (own_id, own_run)]
    times = [name for name in actuals.of_type("date", "time") if name in rest]
    values = [name for name in rest if name not in times]
    own_label = label if label in rest else first([*named(roles.LABEL, values), *([] if times else values[-1:])])
    if not own_id or not (own_label or times):
        raise InputError(
            f"The actuals need an id, and a label or the time of an event; {actuals.dataset.origin} has "
            f"{listed(list(actuals.columns), 30)}. Name them with --id and --label."
        )
    shape = _set(label=own_label, run=own_run) if own_label else {"event_time": times[0]}
    return origin | _set(id=own_id != id_ and own_id) | shape | {"window": "30d"}


def _note_gaps(score: object, reasons: dict[str, str], features: list[str], notes: list[str]) -> None:
    if not score:
        notes.append("No column looks like a score, so only features are watched. If there is one, add `score`.")
    absent = [name for name, reason in reasons.items() if reason == roles.ABSENT]
    if len(absent) > len(features):
        notes.append(
            f"The predictions lack {listed(absent)}. If the features are kept apart, "
            "give --predictions a query that joins them to the scores."
        )


def _name(model: dict[str, Any]) -> str:
    """From a score like churn_probability."""
    words = roles.snake(model["score"]).split("_") if isinstance(model.get("score"), str) else []
    subject = [word for word in words if len(word) > 1 and not named(roles.SCORE, [word])]
    return "_".join(subject) or "model"


def _without_password(url: str, notes: list[str]) -> str:
    if all("${" in found[0] for found in _PASSWORD.finditer(url)):
        return url
    if variable := first(name for name, value in os.environ.items() if value == url and re.fullmatch(r"\w+", name)):
        return f"${{{variable}}}"
    notes.append(
        "The password is not in the file. Export PGPASSWORD, use ~/.pgpass, "
        'or write url = "${WAREHOUSE_URL}" and export that.'
    )
    return _PASSWORD.sub(r"\1", url).rstrip("?&")
