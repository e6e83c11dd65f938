import tomllib

import numpy as np
import pandas as pd
import pytest

from tests.support.postgres import load
from tests.support.programs import public_data
from tests.support.projects import scorewatch


def customers(runs=("2026-03-01", "2026-03-08"), rows=400):
    random = np.random.default_rng(0)
    size = rows * len(runs)
    score = random.beta(2, 5, size)
    return pd.DataFrame(
        {
            "customerID": np.tile([f"c{n}" for n in range(rows)], len(runs)),
            "scored_on": pd.to_datetime(np.repeat(runs, rows)).date,
            "credit_score": random.integers(300, 850, size),
            "tenure_months": random.poisson(20, size),
            "plan_id": random.choice([1, 2, 7], size),
            "region": random.choice(["NA", "EU"], size),
            "month": 3,
            "churn_probability": score,
            "predicted_class": score > 0.5,
            "in_holdout": random.random(size) < 0.1,
            "status": np.where(random.random(size) < score, "left", "stayed"),
        }
    )


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    customers(["2026-01-01"]).drop(columns=["scored_on", "in_holdout"]).to_csv("validation.csv", index=False)
    return tmp_path


def init(folder, *arguments):
    """The model's keys, from a file that passes `validate`."""
    scorewatch(folder, "init", *arguments)
    assert scorewatch(folder, "validate", "--json")["ok"]
    [model] = tomllib.loads((folder / "scorewatch.toml").read_text())["models"].values()
    return model


def test_files_in_the_folder_become_a_working_configuration(folder):
    (folder / "scores").mkdir()
    for day, run in customers().groupby("scored_on"):
        run.drop(columns="status").to_parquet(folder / "scores" / f"{day}.parquet")
    (folder / "cancellations.csv").write_text("account_id,cancelled_at,reason\nc1,2026-03-05,price\n")
    assert init(folder) == {
        "task": "binary",
        "id": "customerID",
        "score": "churn_probability",
        "positive": "left",
        "categorical": ["plan_id"],
        "segments": ["region"],
        "exclude": ["month", "predicted_class"],
        "reference": {"file": "validation.csv", "label": "status"},
        "predictions": {"file": "scores/*.parquet", "run": "scored_on"},
        "actuals": {"file": "cancellations.csv", "id": "account_id", "event_time": "cancelled_at", "window": "30d"},
        "holdout": {"column": "in_holdout"},
    }
    assert not (folder / ".scorewatch").exists()
    assert scorewatch(folder, "gate", "churn", "2026-03-08", "--json")["gate"] == "pass"
    assert "--force" in scorewatch(folder, "init", code=2)
    scorewatch(folder, "init", "--force", "--name", "other one")
    assert '[models."other one"]' in (folder / "scorewatch.toml").read_text()


def test_tables_are_found_and_joined_and_the_password_stays_out(folder, postgres, monkeypatch):
    rows, keys = customers(), ["customerID", "scored_on"]
    load(postgres, "scores", rows[[*keys, "churn_probability"]])
    load(postgres, "features", rows.drop(columns=["churn_probability", "status"]))
    url = postgres.replace("postgres@", "postgres:hunter2@")
    model = init(folder, "--url", url, "--reference", "validation.csv")
    assert "JOIN features" in model["predictions"]["query"]
    assert model["segments"] == ["region"]
    assert "hunter2" not in (folder / "scorewatch.toml").read_text()

    monkeypatch.setenv("WAREHOUSE_URL", url)
    init(folder, "--url", url, "--reference", "validation.csv", "--force")
    assert 'url = "${WAREHOUSE_URL}"' in (folder / "scorewatch.toml").read_text()


def test_a_query_supplies_a_missing_run_and_id(folder):
    rows = customers().drop(columns=["customerID", "status"])
    rows["scored_at"] = pd.to_datetime(rows.pop("scored_on")) + pd.to_timedelta(rows.index, "s")
    rows.to_csv("live.csv", index=False)
    assert init(folder)["predictions"]["run"] == "scoring_day"
    assert scorewatch(folder, "validate", "--json")["models"]["churn"]["runs"] == 2


def test_class_probabilities_are_matched_with_the_labels(folder):
    random = np.random.default_rng(0)
    rows = pd.DataFrame(random.dirichlet([1, 1, 1], 90), columns=["p_cat", "p_cow", "p_crow"])
    rows = rows.assign(id=range(90), batch=1, weight=random.random(90))
    rows.to_parquet("live.parquet")
    rows.assign(animal=["Cat", "Cow", "Crow"] * 30).to_csv("validation.csv", index=False)
    model = init(folder)
    assert (model["task"], model["score"]) == ("multiclass", {"Cat": "p_cat", "Cow": "p_cow", "Crow": "p_crow"})


def test_bike_sharing_loses_its_calendar_and_the_parts_of_its_label(folder):
    rows = pd.read_csv(public_data("bike_sharing") / "hour.csv.gz")[::5]
    rows.assign(run=rows.yr * 12 + rows.mnth).to_parquet("all.parquet")
    model = init(folder, "--reference", "all.parquet", "--predictions", "all.parquet", "--label", "cnt")
    assert (model["task"], model["id"]) == ("regression", "instant")
    assert scorewatch(folder, "validate", "--json")["models"]["model"]["features"] == [
        "weathersit", "temp", "atemp", "hum", "windspeed",
    ]  # fmt: skip


def test_what_cannot_be_guessed_is_asked_for(folder):
    assert "--predictions" in scorewatch(folder, "init", code=2)
    both = ["--reference", "validation.csv", "--predictions", "validation.csv"]
    assert "Did you mean 'region'" in scorewatch(folder, "init", *both, "--run", "regoin", code=2)
    (folder / "live.csv").write_text("id,score\n1,0.5\n")
    assert "--run" in scorewatch(folder, "init", code=2)
    assert not (folder / "scorewatch.toml").exists()
