import pandas as pd
import pytest

from monitor.reporting.drift import Counted, distributions, heat_map
from monitor.sources.frames import table_of
from tests.support.projects import make_model
from tests.support.results import column, finding, scored, standing
from tests.support.tables import profile_table, summarise_table


def test_the_heat_map_puts_the_worst_first_and_leaves_off_columns_that_never_moved():
    quiet = {f"quiet{n}": column() for n in range(20)}
    earlier = scored(0, features=quiet | {"was": column("major"), "thin": column("unknown")})
    features = quiet | {"was": column(), "thin": column(), "is": column("moderate"), "broke": column()}
    heat = heat_map(standing(earlier, scored(1, finding("bad-data", columns=["broke"]), features=features)))
    assert list(heat.rows)[:4] == ["score", "broke", "is", "was"]
    assert [cell.state for cell in heat.rows["is"]] == ["absent", "moderate"]
    assert [cell.state for cell in heat.rows["thin"]] == ["unknown", "none"]
    assert heat.left_off == 16


def test_many_levels_fold_into_a_few_bars_that_account_for_every_row():
    def table(levels):
        return table_of(pd.DataFrame({"id": range(len(levels)), "score": 0.5, "city": levels}))

    model, cities = make_model(), [f"city {n}" for n in range(100)]
    profile, grid = profile_table(model, table(cities * 10))
    summary = summarise_table(model, grid, table(cities * 5 + ["city 77"] * 200 + ["Atlantis"] * 200 + [None] * 100))
    (chart,) = distributions(["city"], {}, Counted(profile, summary))
    shares = {bar.label: bar.current for bar in chart.bars}
    assert len(shares) == 13
    assert (shares["city 77"], shares["new: Atlantis"]) == (0.205, 0.2)
    assert (sum(shares.values()), sum(bar.reference for bar in chart.bars)) == pytest.approx((1, 1))
