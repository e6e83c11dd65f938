"""Projects made of Parquet files, from DataFrames with the columns `id` and `truth`."""

from datetime import date, timedelta

import numpy as np
import pandas as pd
from scipy.special import expit, softmax

from tests.support.projects import scorewatch

FIRST_RUN = date(2025, 1, 6)
LABELS = '[models.m.actuals]\nfile = "labels.parquet"\nlabel = "truth"\nrun = "run"\n'
TASKS = {
    "binary": 'score = "score"',
    "regression": 'task = "regression"\nscore = "score"',
    "multiclass": 'task = "multiclass"\nscore = { low = "p_low", mid = "p_mid", top = "p_top" }',
}


def key(week):
    return (FIRST_RUN + timedelta(weeks=week)).isoformat()


def frame(seed, rows=1000, features=2, task="binary", shift=0.0):
    rng = np.random.default_rng(seed)
    made = pd.DataFrame({f"x{n}": rng.normal(shift, 1, rows) for n in range(features)})
    made = made.assign(id=np.arange(rows), plan=rng.choice(["basic", "plus", "family"], rows))
    if task == "regression":
        return made.assign(score=50 + 9 * made.x0, truth=50 + 9 * made.x0 + rng.normal(0, 4, rows))
    if task == "multiclass":
        chances = softmax(np.outer(made.x0, [-1.5, 0, 1.5]), axis=1)
        drawn = (rng.random((rows, 1)) > chances.cumsum(axis=1)[:, :2]).sum(axis=1)
        scores = dict(zip(["p_low", "p_mid", "p_top"], chances.T, strict=True))
        return made.assign(**scores, truth=np.array(["low", "mid", "top"])[drawn])
    score = expit(1.3 * made.x0 - 1)
    return made.assign(score=score, truth=(rng.random(rows) < score).astype(int))


def write_project(folder, reference, runs, model=TASKS["binary"], more="", keys=None):
    """The model "m", with a run a week."""
    folder.mkdir(exist_ok=True)
    timed = [
        run.assign(run=keys[week] if keys else key(week), at=pd.Timestamp(key(week))) for week, run in enumerate(runs)
    ]
    every = pd.concat(timed)
    reference.drop(columns="id").to_parquet(folder / "reference.parquet")
    every.drop(columns="truth").to_parquet(folder / "predictions.parquet", index=False)
    every[["id", "run", "truth"]].to_parquet(folder / "labels.parquet", index=False)
    (folder / "scorewatch.toml").write_text(
        f'[models.m]\nid = "id"\n{model}\n[models.m.reference]\nfile = "reference.parquet"\nlabel = "truth"\n'
        f'[models.m.predictions]\nfile = "predictions.parquet"\nrun = "run"\ntime = "at"\n{more}'
    )
    return folder


def process(folder, week, days=3):
    """As of a few days after that week's run."""
    return scorewatch(folder, "process", "--as-of", FIRST_RUN + timedelta(weeks=week, days=days))
