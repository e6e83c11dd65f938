import pandas as pd
import pytest

from tests.support.plain_drift import plain_ks, plain_psi
from tests.support.programs import public_data
from tests.support.projects import scorewatch
from tests.support.scans import customers


def test_the_census_data_gives_scipys_ks_and_the_defined_psi(tmp_path):
    paths = [public_data("census_ma_employment") / f"{name}.parquet" for name in ("reference", "analysis")]
    reference, current = map(pd.read_parquet, paths)
    features = scorewatch(tmp_path, "drift", *paths, "--json")["features"]
    assert features["RELP"]["psi"] == pytest.approx(plain_psi(reference["RELP"], current["RELP"]))
    for name, tolerance in (("AGEP", 1e-12), ("predicted_probability", 0.00025)):
        assert features[name]["psi"] == pytest.approx(plain_psi(reference[name], current[name]), abs=1e-12)
        assert features[name]["ks"] == pytest.approx(plain_ks(reference[name], current[name]), abs=tolerance)


def test_a_european_csv_equals_its_parquet(tmp_path):
    rows = customers(500).assign(plan="Zürich")
    rows.to_parquet(tmp_path / "a.parquet")
    rows.to_csv(tmp_path / "b.csv", index=False, sep=";", decimal=",", encoding="cp1252")
    options = ["--delimiter", ";", "--decimal", ",", "--encoding", "cp1252", "--json"]
    features = scorewatch(tmp_path, "drift", tmp_path / "a.parquet", tmp_path / "b.csv", *options)["features"]
    assert {name: column["psi"] for name, column in features.items()} == dict.fromkeys(rows, 0)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.parquet", "b.csv"]


def test_codes_stay_codes_in_a_file_where_all_look_like_numbers(tmp_path):
    (tmp_path / "a.csv").write_text("code\nV58\n" + "250.00\n401.9\n" * 500)
    (tmp_path / "b.csv").write_text("code\n" + "250.00\n401.9\n" * 500)
    code = scorewatch(tmp_path, "drift", tmp_path / "a.csv", tmp_path / "b.csv", "--json")["features"]["code"]
    assert (code["kind"], code["unseen"], code["drift"]) == ("categorical", 0, "none")


def test_the_table_says_what_moved(tmp_path):
    (tmp_path / "a.csv").write_text("plan,day\n" + "a,2026-01-01\nb,2026-01-02\n" * 50)
    (tmp_path / "b.csv").write_text("plan,day\n" + "a,2026-02-01\nb,2026-02-01\n" * 40 + "z,2026-02-01\n" * 20)
    output = scorewatch(tmp_path, "drift", tmp_path / "a.csv", tmp_path / "b.csv")
    assert all(text in output for text in ("major", "1.564", "z (20%)", "Left out day"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["b.csv"], "no file"), (["a.csv", "--decimal", ";"], "--decimal"), (["a.csv", "--exclude", "y"], "column 'y'")],
)
def test_bad_usage_exits_2(tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.csv").write_text("x\n1\n")
    assert message in scorewatch(tmp_path, "drift", "a.csv", *arguments, code=2)
