import numpy as np
import pandas as pd
import pytest

from monitor.errors import InputError
from monitor.pipeline.scanning import chunks, reference_rows, spill
from tests.support.scans import Files, customers

LABELLED = {"reference": {"file": "reference.parquet", "label": "churned"}}


def profiled(folder, rows, version="", **keys):
    return Files(folder, rows, rows, **keys).reference(version)


def test_the_features_are_the_columns_with_no_other_role(tmp_path):
    rows = customers(300).assign(churned=0, run="x", empty=None, joined=pd.Timestamp("2026-01-01"), note=1)
    holdout = {"column": "arm", "control": "none", "treated": "offered"}
    keys = {"exclude": ["note"], "categorical": ["tickets"], "segments": ["plan"], "holdout": holdout}
    profile = profiled(tmp_path, rows, **LABELLED, **keys).profile
    assert {name: profile.columns[name].kind for name in profile.features} == {
        "hours": "numeric",
        "tickets": "categorical",
        "plan": "categorical",
    }
    assert set(profile.left_out) == {"empty", "joined"}
    assert profile.arms["holdout"].rows == (rows["arm"] == "none").sum()


def test_features_alone_are_a_reference(tmp_path):
    built = profiled(tmp_path, customers(100)[["hours"]], segments=["plan"])
    assert (built.profile.features, built.profile.columns["hours"].importance, built.labelled) == (
        ["hours"],
        None,
        None,
    )


def test_each_version_has_its_own_rows_and_features(tmp_path):
    rows = pd.concat([customers(100).assign(version=1), customers(40).assign(version=2, extra=1.0)])
    files = Files(tmp_path, rows, rows, reference={"file": "reference.parquet", "version": "version"})
    first, second = (files.reference(version).profile for version in "12")
    assert (first.rows, second.rows, first.left_out) == (100, 40, {})
    assert second.features == [*first.features, "extra"]
    assert files.reference("3") is None


def test_importance_sees_a_tie_of_any_shape_and_none_by_chance(tmp_path):
    rng = np.random.default_rng(0)
    bent, weak = rng.normal(size=(2, 5000))
    rows = pd.DataFrame({"bent": bent, "weak": weak, "noise": rng.integers(0, 150, 5000).astype(str)})
    columns = profiled(tmp_path, rows.assign(score=np.abs(bent) + 0.2 * weak)).profile.columns
    assert columns["bent"].importance > 0.85 > 0.5 > columns["weak"].importance > 0.2 > columns["noise"].importance


def test_the_sample_is_uniform_even_if_rows_are_sorted_and_repeat(tmp_path, monkeypatch):
    monkeypatch.setattr(reference_rows, "SAMPLE_ROWS", 1000)
    monkeypatch.setattr(chunks, "_ROWS", 1)
    monkeypatch.setattr(spill, "_IN_MEMORY_BYTES", 1)
    rows = pd.DataFrame({"plan": np.repeat(["a", "b", "c"], [140_000, 40_000, 20_000])})
    sample = profiled(tmp_path, rows.assign(churned=rows["plan"] == "c"), **LABELLED).sample.to_pandas()
    assert sample["plan"].value_counts().to_dict() == {"a": 700, "b": 200, "c": 100}
    assert (sample["__outcome"] == (sample["plan"] == "c")).all()


def test_labelled_rows_stay_aligned_and_the_sample_holds_no_id(tmp_path):
    rows = customers(400).assign(plan=lambda rows: np.where(rows["score"] > 0.5, "high", "low"))
    rows["churned"] = rows["plan"].map({"high": "Yes", "low": "No"}).mask(rows["id"] == 0)
    built = profiled(tmp_path, rows, **LABELLED, positive="Yes", segments=["plan"])
    labelled, known = built.labelled, ~np.isnan(built.labelled.outcome)
    assert known.sum() == 399
    assert (labelled.outcome == (labelled.score > 0.5))[known].all()
    assert "id" not in built.sample.column_names


@pytest.mark.parametrize(
    ("rows", "keys", "message"),
    [
        (customers(0), {}, "has no rows"),
        (customers(600), {"segments": ["score"]}, "'score' has over 500 levels"),
        (customers(10), {"features": ["huors"]}, "Did you mean 'hours'"),
        (customers(10), LABELLED, "no column 'churned'"),
        (customers(10)[["id"]], {}, "No column of file reference.parquet can be watched"),
    ],
)
def test_an_unusable_reference_is_explained(tmp_path, rows, keys, message):
    with pytest.raises(InputError, match=message):
        profiled(tmp_path, rows, **keys)
