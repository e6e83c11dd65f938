import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from monitor.stats.ranking import Ranking, delong
from tests.support.programs import public_data


def test_asah_gives_procs_published_figures():
    data = pd.read_csv(public_data("asah/aSAH.csv"))
    poor = (data.outcome == "Poor").to_numpy()
    placed = {name: Ranking(poor, data[name].to_numpy(float)).placements() for name in ("wfns", "s100b", "ndka")}
    assert delong(poor, placed["wfns"]).value == pytest.approx(0.823679, abs=1e-6)
    assert delong(poor, placed["s100b"]).value == pytest.approx(0.731369, abs=1e-6)
    ndka, paired = delong(poor, placed["ndka"]), delong(poor, placed["wfns"] - placed["s100b"])
    assert (ndka.value, ndka.low, ndka.high) == pytest.approx((0.611958, 0.501245, 0.722671), abs=1e-6)
    assert (paired.low, paired.high) == pytest.approx((0.010406, 0.174214), abs=1e-6)


def test_the_curves_are_short_and_lie_on_scikit_learns():
    rng = np.random.default_rng(0)
    score = rng.random(5000).round(3)
    event = rng.random(5000) < score**3
    ranking = Ranking(event, score)
    false, true, _ = metrics.roc_curve(event, score, drop_intermediate=False)
    precision, recall, _ = metrics.precision_recall_curve(event, score)
    for points, x, y in ((ranking.roc(), false, true), (ranking.precision_recall(), recall, precision)):
        assert 30 < len(points) <= 41
        assert {(point.x, point.y) for point in points} <= set(zip(x.round(4), y.round(4), strict=True))
        assert points[-1].x == 1
