"""Published figures, through the command. The data sets are not part of the project."""

import pandas as pd
import pytest
from scipy.stats import ks_2samp

from tests.support.plain_drift import plain_psi
from tests.support.postgres import load
from tests.support.programs import public_data
from tests.support.projects import installed, scorewatch, strict_json


def test_census_years_in_postgres(tmp_path, postgres):
    folder = public_data("census_ma_employment")
    reference, later = pd.read_parquet(folder / "reference.parquet"), pd.read_parquet(folder / "analysis.parquet")
    codes = [name for name in later if name not in ("id", "year", "prediction", "predicted_probability", "AGEP")]
    load(postgres, "reference", reference)
    load(postgres, "scores", later.assign(day=pd.to_datetime(later.year, format="%Y").dt.date))
    load(postgres, "labels", pd.read_parquet(folder / "analysis_targets.parquet"))
    (tmp_path / "scorewatch.toml").write_text(f"""
        source.url = "{postgres}"
        [models.census]
        id = "id"
        score = "predicted_probability"
        exclude = ["prediction", "year"]
        categorical = {codes}
        reference = {{ table = "reference", label = "employed" }}
        predictions = {{ table = "scores", run = "day" }}
        actuals = {{ table = "labels", label = "employed" }}
    """)
    installed(tmp_path, "process", "--as-of", "2018-06-01")
    results = strict_json(installed(tmp_path, "runs", "census", "--json").stdout)

    assert [round(run["performance"]["metrics"]["auc"]["value"], 4) for run in results] == [0.9020, 0.9051, 0.9057]
    assert round(results[0]["performance"]["baselines"]["reference"]["auc"]["value"], 4) == 0.9034
    assert scorewatch(tmp_path, "alerts", "list", "--json") == []
    for result, (_, year) in zip(results, later.groupby("year"), strict=True):
        for name, drift in (result["features"] | {"predicted_probability": result["score"]}).items():
            sides = [rows[name].astype(str) if name in codes else rows[name] for rows in (reference, year)]
            assert drift["psi"] == pytest.approx(plain_psi(*sides), abs=1e-9)
            if name not in codes:
                exact = reference[name].nunique() <= 8192
                assert drift["ks"] == pytest.approx(
                    ks_2samp(reference[name], year[name]).statistic, abs=1e-12 if exact else 5e-4
                )


def test_hillstrom_lifts(tmp_path):
    people = pd.read_csv(public_data("hillstrom") / "hillstrom.csv.gz").assign(day="2008-03-20")
    people.rename_axis("id").to_csv(tmp_path / "campaign.csv")
    published = {
        ("Mens", "visit"): (7.66, 7.00, 8.32),
        ("Womens", "visit"): (4.52, 3.89, 5.16),
        ("Mens", "conversion"): (0.68, 0.50, 0.86),
        ("Womens", "conversion"): (0.31, 0.15, 0.47),
        ("Mens", "spend"): (0.77, 0.49, 1.05),
        ("Womens", "spend"): (0.42, 0.17, 0.68),
    }
    models = [
        f"""
        [models.{arm}-{outcome}]
        task = "{"regression" if outcome == "spend" else "binary"}"
        id = "id"
        features = ["recency", "history"]
        reference.file = "campaign.csv"
        predictions = {{ file = "campaign.csv", run = "day" }}
        actuals = {{ file = "campaign.csv", label = "{outcome}", window = "14d" }}
        holdout = {{ column = "segment", control = "No E-Mail", treatment = ["{arm} E-Mail"], goal = "higher" }}
        """
        for arm, outcome in published
    ]
    (tmp_path / "scorewatch.toml").write_text("".join(models))
    assert scorewatch(tmp_path, "process", "--as-of", "2008-04-10", "--json")["alerts"] == []
    for (arm, outcome), figures in published.items():
        holdout = scorewatch(tmp_path, "show", f"{arm}-{outcome}", "2008-03-20", "--json")["holdout"]
        unit = 1 if outcome == "spend" else 100
        assert holdout["holdout_rows"] == 21_306
        assert tuple(round(holdout["gap"][part] * unit, 2) for part in ("value", "low", "high")) == figures
