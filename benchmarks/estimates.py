"""How far the estimated AUC is from the one that the actuals give, beside NannyML's CBPE.

python -m benchmarks.estimates
"""

import json
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression

from benchmarks.peers_env import nannyml_python
from tests.support.programs import PUBLIC_DATA
from tests.support.projects import scorewatch

CBPE = """
import json, os, sys
os.environ["NML_DISABLE_USAGE_LOGGING"] = "1"
import nannyml, pandas
reference, runs = (pandas.read_parquet(f"{sys.argv[1]}/{name}.parquet") for name in ("reference", "runs"))
reference, runs = (rows.assign(flag=(rows.score >= 0.5).astype(int)) for rows in (reference, runs))
estimator = nannyml.CBPE(y_pred_proba="score", y_pred="flag", y_true="label", metrics=["roc_auc"],
                         problem_type="classification_binary", chunk_size=int(sys.argv[2])).fit(reference)
result = estimator.estimate(runs.drop(columns="label")).filter(period="analysis").to_df()
print(json.dumps(result["roc_auc", "value"].tolist()))
"""


def census():
    folder, names = PUBLIC_DATA / "census_ma_employment", {"predicted_probability": "score", "employed": "label"}
    later = pd.read_parquet(folder / "analysis.parquet").merge(pd.read_parquet(folder / "analysis_targets.parquet"))
    sides = [rows.drop(columns=["id", "year", "prediction"]).rename(columns=names)
             for rows in (pd.read_parquet(folder / "reference.parquet"), later)]  # fmt: skip
    codes = dict.fromkeys(set(sides[0]) - {"AGEP", "score", "label"}, str)
    return *(rows.astype(codes) for rows in sides), 5000


def bank(in_time_order):
    """Trained on a third of the rows and profiled on another. The runs are in time order either way."""
    rows = pd.read_csv(PUBLIC_DATA / "bank_marketing/bank-full.csv.gz", sep=";").drop(
        columns=["duration", "day", "month"]
    )
    rows["label"] = (rows.pop("y") == "yes").astype(int)
    part = np.random.default_rng(0).integers(3, size=len(rows))
    if in_time_order:
        part = np.where(rows.index < 2 * len(rows) // 3, rows.index % 2, 2)
    terms = pd.get_dummies(rows.drop(columns="label"))
    model = HistGradientBoostingClassifier(max_depth=3, random_state=0).fit(terms[part == 0], rows.label[part == 0])
    rows["score"] = model.predict_proba(terms)[:, 1]
    return rows[part == 1], rows[part == 2], 1500


def simulated(shift):
    """A linear model of a world that is not linear. Over twenty runs, the mix moves."""
    rng = np.random.default_rng(2027)

    def draw(rows, moved):
        x = rng.normal(size=(rows, 6)) * (1 - 0.6 * moved * (shift == "narrowing"))
        x[:, 1] += 1.5 * moved * (shift == "sliding")
        odd = rng.random(rows) < 0.1 + 0.5 * moved * (shift == "a hard group grows")
        odds = np.where(odd, 0.2, 1.5) * x[:, 0] + 0.8 * x[:, 1] - 0.5 * x[:, 1] * x[:, 2] + 0.4 * x[:, 3] - 1.5
        return pd.DataFrame(x).add_prefix("x").assign(odd=odd, label=(rng.random(rows) < expit(odds)).astype(int))

    training, reference = draw(20_000, 0), draw(30_000, 0)
    model = LogisticRegression().fit(training.drop(columns="label"), training.label)
    sides = reference, pd.concat(draw(5000, step / 19) for step in range(20))
    return *(rows.assign(score=model.predict_proba(rows.drop(columns="label"))[:, 1]) for rows in sides), 5000


def compare(name, reference, runs, size):
    runs = runs[: len(runs) // size * size].reset_index(drop=True)
    runs = runs.assign(id=runs.index, run=pd.Timestamp("2020-01-06") + pd.to_timedelta(runs.index // size, "W"))
    with TemporaryDirectory() as path:
        folder = Path(path)
        reference.to_parquet(folder / "reference.parquet", index=False)
        runs.to_parquet(folder / "runs.parquet", index=False)
        (folder / "scorewatch.toml").write_text(
            '[models.m]\nid = "id"\nscore = "score"\nreference = { file = "reference.parquet", label = "label" }\n'
            'predictions = { file = "runs.parquet", run = "run" }\nactuals = { file = "runs.parquet", label = "label" }'
        )
        scorewatch(folder, "process")
        results = scorewatch(folder, "runs", "m", "--json")
        peer = json.loads(subprocess.check_output([nannyml_python(), "-c", CBPE, folder, str(size)]))
    for run in results:
        if not run["estimated"]:
            print(
                name, run["run"], (run["outlook"] or {}).get("declined") or run["diagnosis"]["summary"], file=sys.stderr
            )
    both = [(run, theirs) for run, theirs in zip(results, peer, strict=True) if run["estimated"] and run["performance"]]
    truth = np.array([run["performance"]["metrics"]["auc"]["value"] for run, _ in both])
    ours, low, high = np.array([list(run["estimated"]["auc"].values()) for run, _ in both]).T
    errors = np.abs(ours - truth), np.abs([theirs for _, theirs in both] - truth)
    difference = errors[0] - errors[1]
    cells = [f"{each.mean():.4f} / {each.max():.4f}" for each in errors]
    cells += [f"{difference.mean():+.4f} ± {2 * difference.std() / np.sqrt(len(both)):.4f}"]
    cells += [f"{((low <= truth) & (truth <= high)).mean():.0%}"]
    print(f"| {name} | {len(both)} of {len(results)} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    cases = {
        "Census": census,
        "Bank marketing, reference from all years": lambda: bank(in_time_order=False),
        "Bank marketing, reference from the first months": lambda: bank(in_time_order=True),
        **{
            f"Simulated: {each}": lambda each=each: simulated(each)
            for each in ("narrowing", "sliding", "a hard group grows")
        },
    }
    print("| Data | Runs estimated | Scorewatch, mean / worst | CBPE, mean / worst | Difference | Interval covers |")
    print("|---|---|---|---|---|---|")
    for title, case in cases.items():
        if not sys.argv[1:] or sys.argv[1] in title:
            compare(title, *case())
