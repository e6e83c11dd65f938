"""A small model in files, whose world changes so that "v2" is right where "v1" was."""

from datetime import timedelta

import numpy as np
import pandas as pd
from scipy.special import expit

from tests.support.business import FIRST_RUN, key
from tests.support.projects import scorewatch

ROWS = 1000
CONFIG = """
[models.churn]
id = "id"
score = "score"
{model}
[models.churn.reference]
file = "reference.parquet"
version = "version"
[models.churn.predictions]
file = "scores/*.parquet"
run = "run"
version = "version"
settle = "0s"
[models.churn.actuals]
file = "labels/*.parquet"
label = "churned"
run = "run"
window = "7d"
{more}
"""


def people(seed, version, changed, rows=ROWS):
    rng = np.random.default_rng(seed)
    hours, tickets = rng.normal(size=(2, rows))
    old, new = expit(1.5 * hours - 1), expit(1.5 * tickets - 1)
    churned = rng.random(rows) < (new if changed else old)
    table = {"id": np.arange(rows), "hours": hours, "tickets": tickets, "churned": churned.astype(int)}
    return pd.DataFrame(table).assign(score=old if version == "v1" else new, version=version)


class Versions:
    def __init__(self, folder, model="", more=""):
        self.folder, self.week = folder, 0
        for name in ("scores", "labels"):
            (folder / name).mkdir()
        references = people(1000, "v1", False, 4000), people(1001, "v2", True, 4000)
        pd.concat(references).drop(columns=["id", "churned"]).to_parquet(folder / "reference.parquet")
        self.configure(model, more)

    def configure(self, model="", more=""):
        (self.folder / "scorewatch.toml").write_text(CONFIG.format(model=model, more=more))

    def score(self, weeks, *versions, changed=False, edit=lambda rows: rows):
        for week in range(self.week, self.week + weeks):
            rows = pd.concat([people(week, version, changed) for version in versions], ignore_index=True)
            rows["run"] = key(week)
            edit(rows).drop(columns="churned").to_parquet(self.folder / "scores" / f"{week}.parquet")
            rows[["id", "run", "churned"]][:ROWS].to_parquet(self.folder / "labels" / f"{week}.parquet")
        self.week += weeks
        return self

    def process(self, days=1):
        """As of so many days after the newest run, when the one before it has matured."""
        self("process", "--as-of", FIRST_RUN + timedelta(weeks=self.week - 1, days=days))
        return self

    def __call__(self, *arguments):
        return scorewatch(self.folder, *arguments, "--json")

    def text(self, *arguments, code=0):
        return scorewatch(self.folder, *arguments, code=code)

    def states(self):
        return [request["state"] for request in self("retrain", "list")]

    def alerts(self):
        return [alert["kind"] for alert in self("alerts", "list")]

    def actions(self):
        return [entry["action"] for entry in self("audit") if entry["action"].startswith(("retraining", "champion"))]

    def submit(self, *more, version="v2"):
        return self("retrain", "submit", 1, "--version", version, "--trained-through", key(self.week - 1), *more)


def decayed(folder, **toml):
    """Three sound runs and four after the change, of which three have matured. Request 1 is open."""
    return Versions(folder, **toml).score(3, "v1").score(4, "v1", changed=True).process()
