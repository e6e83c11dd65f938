"""Regression and multiclass models, from `init` to a weekly report and a promotion."""

from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from sklearn import metrics

from tests.support.programs import public_data
from tests.support.projects import scorewatch

CLASSES = np.array(["bronze", "gold", "silver"])
CHANCES = [f"p_{name}" for name in CLASSES]


def measured(run):
    return {name: estimate["value"] for name, estimate in run["performance"]["metrics"].items()}


def weekly_report(folder):
    scorewatch(folder, "report", "m", "-o", folder / "report.html")
    return (folder / "report.html").read_text()


def test_a_regression_on_the_bike_sharing_data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    hours = pd.read_csv(public_data("bike_sharing") / "hour.csv.gz").query("mnth in (5, 6)")
    usual = hours[hours.yr == 0].groupby(["hr", "workingday"]).cnt.mean().rename("prediction")
    hours = hours.join(usual, on=["hr", "workingday"]).assign(run=[f"2012-0{month}-01" for month in hours.mnth])
    scored, later = ["instant", "temp", "hum", "weathersit", "prediction"], hours[hours.yr == 1]
    hours[hours.yr == 0][[*scored, "cnt"]].to_csv("reference.csv", index=False)
    later[[*scored, "run"]].to_csv("predictions.csv", index=False)
    later[["instant", "cnt"]].to_csv("actuals.csv", index=False)

    scorewatch(tmp_path, "init", "--name", "m")
    scorewatch(tmp_path, "process", "--as-of", "2012-07-02")
    for run, (_, rows) in zip(scorewatch(tmp_path, "runs", "m", "--json"), later.groupby("run"), strict=True):
        assert measured(run) == pytest.approx(
            {
                "mae": metrics.mean_absolute_error(rows.cnt, rows.prediction),
                "rmse": metrics.root_mean_squared_error(rows.cnt, rows.prediction),
                "bias": (rows.prediction - rows.cnt).mean(),
                "r2": metrics.r2_score(rows.cnt, rows.prediction),
            }
        )
        assert run["gate"] != "block"
        assert run["estimated"]["mae"]["value"] < measured(run)["mae"]  # the second year's growth cannot be foreseen
    assert "base-rate-shift" in [alert["kind"] for alert in scorewatch(tmp_path, "alerts", "list", "--json")]
    assert "Mean absolute error" in weekly_report(tmp_path)


def tiers(number, cause, versions):
    """The first class follows the column `cause`. Version "a" takes that to be a, and version "c" to be c."""
    rng, rows = np.random.default_rng(number), 900
    people = pd.DataFrame(rng.normal(size=(rows, 3)), columns=[*"abc"]).assign(id=np.arange(rows) + number * rows)

    def odds(column):
        return 2 * np.c_[people[column], people.b, np.zeros(rows)]

    people["label"] = CLASSES[(odds(cause) + rng.gumbel(size=(rows, 3))).argmax(axis=1)]
    people["run"] = date(2026, 1, 5) + timedelta(days=30 * number)
    return pd.concat(
        people.assign(model_version=version, **dict(zip(CHANCES, softmax(odds(version), axis=1).T, strict=True)))
        for version in versions
    )


def test_a_three_class_model_from_a_changed_relationship_to_a_promotion(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pd.concat([tiers(10, "a", "a"), tiers(11, "c", "c")]).drop(columns="run").to_parquet("reference.parquet")
    rows = pd.concat([tiers(0, "a", "a"), tiers(1, "c", "a"), tiers(2, "c", "ac")], ignore_index=True)
    rows.drop(columns="label").to_parquet("predictions.parquet")
    rows[["id", "label"]].drop_duplicates().to_parquet("actuals.parquet", index=False)

    scorewatch(tmp_path, "init", "--name", "m")
    scorewatch(tmp_path, "process", "--as-of", "2026-04-06")
    first = scorewatch(tmp_path, "runs", "m", "--json")[0]
    labels, chances = rows.label[:900], rows[CHANCES][:900].to_numpy()
    assert measured(first) == pytest.approx(
        {
            "accuracy": metrics.accuracy_score(labels, CLASSES[chances.argmax(axis=1)]),
            "macro_f1": metrics.f1_score(labels, CLASSES[chances.argmax(axis=1)], average="macro"),
            "auc": metrics.roc_auc_score(labels, chances, multi_class="ovr"),
            "log_loss": metrics.log_loss(labels, chances),
        }
    )
    assert first["estimated"]["auc"]["low"] < measured(first)["auc"] < first["estimated"]["auc"]["high"]
    assert [alert["kind"] for alert in scorewatch(tmp_path, "alerts", "list", "--json")] == ["performance-drop"]
    assert "Macro F1" in weekly_report(tmp_path)

    request = scorewatch(tmp_path, "retrain", "claim", "m", "--worker", "job", "--json")
    assert request["training_window"]["start"] == "2026-02-04"
    scorewatch(tmp_path, "retrain", "submit", request["id"], "--version", "c", "--trained-through", "2026-02-04")
    assert scorewatch(tmp_path, "compare", "m", "--challenger", "c", "--json")["verdict"] == "promote"
    scorewatch(tmp_path, "promote", "m", "c")
    assert scorewatch(tmp_path, "alerts", "list", "--json") == []
