from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from monitor.results.run import DecisionValues
from monitor.stats.paired import PairedSums, pool, summarise_pair
from monitor.stats.rows import BUCKETS
from tests.support.matured import NO_DECISION, customers, rows_of
from tests.support.programs import public_data
from tests.support.projects import make_model

MODEL = make_model()
PRICED = DecisionValues(threshold=0.2, value_saved=100, save_rate=0.5, offer_cost=5)


def paired(rows, decision=NO_DECISION, acting=True, threshold=None):
    return summarise_pair(MODEL, rows, "new", decision, acting, threshold)


def with_rival(seed=0, size=3000, **more):
    rng = np.random.default_rng(seed)
    rows = customers(rng, size, **more)
    return replace(rows, challengers={"new": rows.score ** rng.lognormal(0, 0.3, size)})


@pytest.mark.parametrize(("champion", "z"), [("s100b", 2.208984), ("ndka", 2.797776)])
def test_one_runs_auc_has_the_published_paired_delong_statistic(champion, z):
    asah = pd.read_csv(next(public_data("asah").glob("*.csv")))
    rows = rows_of(asah["outcome"] == "Poor", asah[champion], challengers={"new": asah["wfns"].to_numpy(float)})
    difference = pool("binary", [paired(rows)])["auc"].difference
    assert difference.value / difference.error == pytest.approx(z, abs=1e-6)


def test_only_labelled_holdout_rows_that_both_scored_count():
    rows = with_rival(holdout=np.arange(3000) % 2 == 0)
    rows.challengers["new"][:300] = rows.outcome[-100:] = np.nan
    sums, kept = paired(rows), slice(300, -100, 2)
    assert (sums.rows, sums.covered_rows, sums.champion_rows) == (1300, 2700, 3000)
    found = pool("binary", [PairedSums.model_validate_json(sums.model_dump_json())])
    oracles = {"auc": metrics.roc_auc_score, "brier": metrics.brier_score_loss, "log_loss": metrics.log_loss}
    for name, oracle in oracles.items():
        old, new = (oracle(rows.outcome[kept], score[kept]) for score in (rows.score, rows.challengers["new"]))
        assert found[name].difference.value == pytest.approx(new - old)
    assert paired(rows, acting=False).rows == 2600


def test_the_same_customers_seen_again_add_no_certainty():
    sums = paired(with_rival())
    once, often = (pool("binary", [sums] * runs)["auc"].difference for runs in (1, 9))
    assert often.value == pytest.approx(once.value)
    assert often.error == pytest.approx(once.error, rel=0.25)


def test_the_jackknife_agrees_with_deleting_each_bucket_by_hand():
    rows = with_rival()
    change = (rows.outcome - rows.challengers["new"]) ** 2 - (rows.outcome - rows.score) ** 2
    without = np.array([change[rows.bucket != bucket].mean() for bucket in range(BUCKETS)])
    error = pool("binary", [paired(rows)])["brier"].difference.error
    assert error == pytest.approx(np.sqrt((BUCKETS - 1) * without.var()))


def test_a_challenger_is_judged_at_its_own_threshold():
    rows = with_rival()
    halved = replace(rows, challengers={"new": rows.score / 2})
    before, after = (paired(halved, PRICED, threshold=threshold) for threshold in (0.2, 0.1))
    assert pool("binary", [before])["profit"].difference.value < 0
    assert "profit" not in pool("binary", [before], threshold=0.1)
    assert pool("binary", [before, after], threshold=0.1)["profit"].difference.value == 0
