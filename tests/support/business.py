"""A small model with independent weekly runs, as tables that a test can edit at will."""

from datetime import UTC, date, datetime, timedelta

import numpy as np
import pandas as pd
from scipy.special import expit

from tests.support.postgres import load, sql
from tests.support.projects import scorewatch

FIRST_RUN = date(2026, 1, 5)


def key(week):
    return (FIRST_RUN + timedelta(weeks=week)).isoformat()


def today():
    return datetime.now(UTC).date()


def customers(seed, rows=1000):
    rng = np.random.default_rng(seed)
    hours, plan = rng.lognormal(2, 0.6, rows), rng.choice(["basic", "plus", "family"], rows, p=[0.5, 0.3, 0.2])
    score = expit(1.5 - 1.3 * np.log(hours) + 0.5 * (plan == "basic"))
    churned = (rng.random(rows) < score).astype(int)
    return pd.DataFrame({"id": np.arange(rows), "hours": hours, "plan": plan, "score": score, "churned": churned})


def scored(week, day=None, rows=1000):
    return customers(week + 1, rows).assign(run=day or FIRST_RUN + timedelta(weeks=week))


class Project:
    """The model "churn" on Postgres, with the tables `reference`, `scores` and `labels`."""

    def __init__(self, folder, url, weeks=0, **toml):
        self.folder, self.url = folder, url
        load(url, "reference", customers(0, 4000).drop(columns="id"))
        sql(url, "CREATE TABLE scores (id bigint, hours float8, plan text, score float8, run date)")
        sql(url, "CREATE INDEX ON scores (run)")
        sql(url, "CREATE TABLE labels (id bigint, churned bigint, run date)")
        self.configure(**toml)
        for week in range(weeks):
            self.add(scored(week))

    def configure(self, model="", predictions="", more=""):
        (self.folder / "scorewatch.toml").write_text(
            f'[source]\nurl = "{self.url}"\n[models.churn]\nid = "id"\nscore = "score"\n{model}\n'
            '[models.churn.reference]\ntable = "reference"\nlabel = "churned"\n'
            f'[models.churn.predictions]\ntable = "scores"\nrun = "run"\n{predictions}\n{more}\n'
        )

    def add(self, run, labels=True):
        load(self.url, "scores", run.drop(columns="churned"))
        if labels:
            load(self.url, "labels", run[["id", "churned", "run"]])

    def sql(self, statement):
        return sql(self.url, statement)

    def __call__(self, *arguments, code=0):
        return scorewatch(self.folder, *arguments, "--json", code=code)

    def error(self, *arguments, code):
        return scorewatch(self.folder, *arguments, code=code)

    def process(self, week=None, days=3):
        """As of a few days after that week's run; by default now."""
        as_of = [] if week is None else ["--as-of", FIRST_RUN + timedelta(weeks=week, days=days)]
        return self("process", *as_of)["models"]["churn"]

    def gates(self):
        return [run["gate"] for run in self("runs", "churn")]

    def alerts(self):
        return [alert["kind"] for alert in self("alerts", "list")]


LABELS = '[models.churn.actuals]\ntable = "labels"\nlabel = "churned"\nrun = "run"\n'


def channel(receiver):
    return f'[channels.oncall]\ntype = "webhook"\nurl = "{receiver.url}"\n'
