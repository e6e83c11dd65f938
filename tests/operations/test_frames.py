"""`monitor.drift()`, on the small inputs that drift monitors tend to get wrong."""

import json
import subprocess
import sys
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import monitor
from monitor.errors import InputError
from monitor.pipeline.scanning.features import MAX_FEATURES, MAX_LEVELS
from tests.support.plain_drift import plain_ks, plain_psi


def column(reference, current, **options):
    return monitor.drift(pd.DataFrame({"x": reference}), pd.DataFrame({"x": current}), **options).features["x"]


def repeated(**counts):
    return [level for level, count in counts.items() for _ in range(count)]


def test_nulls_are_a_bin_of_their_own():
    x = column(repeated(a=50, b=50), repeated(a=10, b=10) + [None] * 80)
    assert (round(x.psi, 3), x.missing, x.drift) == (8.476, 0.8, "major")


@pytest.mark.parametrize("broken", [[None] * 200, ["oops"] * 200, [[1]] * 200, pd.date_range("2026", periods=200)])
def test_a_broken_column_is_reported_and_the_others_are_computed(broken):
    reference = pd.DataFrame({"good": range(200), "bad": range(200), "gone": 1.0})
    features = monitor.drift(reference, pd.DataFrame({"good": range(200), "bad": broken})).features
    assert (features["good"].psi, features["good"].drift) == (0, "none")
    assert features["bad"].missing == 1 or features["bad"].reason
    assert features["bad"].drift != "none"
    assert (features["gone"].drift, features["gone"].psi) == ("unknown", None)


def test_a_column_that_is_null_in_the_reference_is_still_reported():
    assert column([None] * 200, [None] * 200).missing == 1
    assert column([np.nan] * 200, range(200)).drift == "major"


def test_each_column_uses_all_the_rows_that_have_it():
    values = np.random.default_rng(0).normal(size=(2, 400))
    first = np.arange(400) < 200
    before, after = (pd.DataFrame({"u": np.where(first, v, np.nan), "v": np.where(first, np.nan, v)}) for v in values)
    for name, found in monitor.drift(before, after).features.items():
        assert (found.psi, found.ks) == pytest.approx(
            (plain_psi(before[name], after[name]), plain_ks(before[name], after[name]))
        )


def test_one_nan_on_both_sides_is_no_drift():
    x = column([*range(1, 100), np.nan], [*range(1, 100), np.nan])
    assert (x.psi, x.ks, x.missing) == (0, 0, 0.01)


def test_infinities_are_missing_and_the_json_is_strict():
    table = pa.table({"x": [2, 4, None, np.nan, np.inf, -np.inf]})
    x = json.loads(json.dumps(monitor.drift(table, table).to_dict(), allow_nan=False))["features"]["x"]
    assert (x["missing"], x["mean"]) == (pytest.approx(4 / 6), 3)


def test_an_empty_run_is_unknown():
    x = column(range(200), pd.Series([], dtype=float))
    assert (x.psi, x.ks, x.drift) == (None, None, "unknown")


def test_a_constant_column():
    assert column(repeated(eu=80), repeated(eu=30)).psi == 0
    assert column(repeated(eu=80), repeated(us=30)).drift == "major"


def test_an_unseen_level_is_named():
    x = column(repeated(a=50, b=50), repeated(a=40, b=40, z=20))
    assert (round(x.psi, 3), x.unseen_levels) == (1.564, {"z": 0.2})
    x = column(repeated(a=250, b=250), repeated(a=250, b=249, z=1))
    assert (x.drift, x.unseen_levels) == ("none", {"z": 0.002})


def test_numbers_with_few_values_stay_numeric():
    x = column([0.1, 0.2] * 100, [0.8, 0.9] * 100)
    assert (x.kind, x.ks) == ("numeric", 1)


def test_values_beyond_the_reference_are_counted():
    x = column(range(1000), range(300, 1300))
    assert (round(x.psi, 3), x.ks) == (2.486, pytest.approx(0.3))


def test_one_huge_value_changes_neither_the_figures_nor_the_page():
    values = np.linspace(0, 1, 1000)
    clean, spiked = (monitor.drift(*[pd.DataFrame({"x": x})] * 2) for x in (values, [*values, 1e14]))
    assert column(values, [*values, 1e14]).psi < 0.001
    assert "over 0.9" in spiked._repr_html_()
    assert len(spiked._repr_html_()) == pytest.approx(len(clean._repr_html_()), rel=0.1)


def test_the_reference_is_a_sample_too():
    x = column(repeated(a=10, b=10), repeated(a=650, b=350))
    assert x.drift in ("none", "unknown")


def test_decimals_equal_their_floats():
    x = column([Decimal("0.25"), Decimal("0.75")] * 50, [0.25, 0.75] * 50)
    assert (x.kind, x.psi) == ("numeric", 0)


def test_integer_and_float_codes_are_the_same_levels():
    x = column(pd.array([1, 2, None] * 50, "Int64"), [1.0, 2.0, np.nan] * 50, categorical=["x"])
    assert (x.kind, x.psi, x.unseen) == ("categorical", 0, 0)


@pytest.mark.parametrize("spelling", [[1, 0], ["t", "f"], ["True", "False"]])
def test_a_boolean_is_the_same_however_it_is_spelled(spelling):
    assert column([True, False] * 50, spelling * 50).psi == 0


@pytest.mark.parametrize("name", ["NA", "null", "other", "missing", "(other)", "(missing)"])
def test_no_name_of_a_level_is_special(name):
    reference, current = ["a"] * 50 + [name] * 50, ["a"] * 50 + [name] * 10 + [None] * 20 + ["z"] * 20
    x = column(reference, current)
    assert (x.psi, x.missing) == (pytest.approx(plain_psi(reference, current)), 0.2)


def test_the_page_does_not_grow_with_the_rows():
    rng = np.random.default_rng(1)
    frames = (pd.DataFrame(rng.normal(size=(rows, 20))) for rows in (1000, 100_000))
    small, large = (len(monitor.drift(frame, frame + 1)._repr_html_()) for frame in frames)
    assert large == pytest.approx(small, rel=0.2)


def test_columns_that_cannot_be_features_are_named():
    frame = pd.DataFrame(
        {
            "email": [f"{n}@example.com" for n in range(200)],
            "joined": pd.date_range("2026", periods=200),
            "tags": [["a"]] * 200,
            "band": pd.cut(range(200), 4),
            "code": pd.Categorical([1, 2] * 100),
            "mixed": [1, "b"] * 100,
        }
    )
    result = monitor.drift(frame, frame.assign(extra=1))
    assert set(result.left_out) == {"email", "joined", "tags", "extra"}
    assert result.to_frame()[["kind", "psi"]].to_dict("index") == {
        name: {"kind": "categorical", "psi": 0} for name in ("band", "code", "mixed")
    }
    assert "email is left out: nearly all its values differ" in repr(result)


def test_limits():
    frame = pd.DataFrame({"x": 1, "code": range(MAX_LEVELS + 1)})
    assert "100,000 levels" in monitor.drift(frame, frame, categorical="code").left_out["code"]
    wide = pa.table(dict.fromkeys(map(str, range(MAX_FEATURES + 1)), pa.array([1])))
    with pytest.raises(InputError, match="the most is 2,000"):
        monitor.drift(wide, wide)


@pytest.mark.parametrize(
    ("reference", "options", "message"),
    [
        ([1, 2], {}, "not list"),
        (pd.DataFrame({"tenure": []}), {}, "no rows in the reference"),
        (pd.DataFrame({"other": [1]}), {}, "no column to compare"),
        (pd.DataFrame({"tenure": [1]}), {"exclude": ["tenur"]}, "Did you mean 'tenure'"),
    ],
)
def test_bad_input_is_explained(reference, options, message):
    with pytest.raises(InputError, match=message):
        monitor.drift(reference, pd.DataFrame({"tenure": [1]}), **options)


def test_importing_the_package_imports_nothing_else():
    code = "import sys, monitor; print([name for name in ('numpy', 'pydantic', 'pyarrow') if name in sys.modules])"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "[]\n"
