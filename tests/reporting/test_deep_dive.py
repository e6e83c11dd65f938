import numpy as np
import pyarrow as pa
import pytest

import monitor
from monitor.reporting.deep_dive import evidently_html, snapshot
from tests.support.frames import frame
from tests.support.results import scored


def test_our_ks_agrees_with_evidentlys_on_the_same_rows():
    reference, current = frame(0, 12_000)[["x0", "x1"]], frame(1, 12_000, shift=0.02)[["x0", "x1"]]
    reference, current = reference.round(2), current.round(2)  # few distinct values, so that ours is exact
    ours = monitor.drift(reference, current).features
    made = snapshot(dict.fromkeys(ours, "numeric"), pa.table(reference), pa.table(current))
    # Evidently gives only the p-value, which at these sizes is a function of KS.
    theirs = {each["config"]["column"]: each["value"] for each in made.dict()["metrics"] if "column" in each["config"]}
    assert theirs == pytest.approx({name: column.ks_p for name, column in ours.items()}, rel=0.02)
    assert all(0.001 < value < 0.9 for value in theirs.values())


def test_awkward_columns_do_not_stop_the_report():
    def table(seed):
        made = frame(seed, 300).assign(flat=1.0, names=lambda made: made.id.astype(str), empty=np.nan)
        return pa.table(made.assign(plan=made.plan.where(made.id % 3 > 0), x1=made.x1.where(made.id % 3 > 0)))

    kinds = dict.fromkeys(["x1", "flat", "empty", "gone"], "numeric") | dict.fromkeys(["plan", "names"], "categorical")
    html = evidently_html(scored(0), kinds, table(0), table(1))
    assert "Left out, as empty or too many: empty and gone." in html
    assert "(rare levels)" in html
