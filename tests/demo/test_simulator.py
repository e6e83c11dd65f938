import pytest
from sklearn.metrics import roc_auc_score

from monitor.config.load import load_settings
from monitor.demo.incidents import RECIPES, Incident
from monitor.demo.project import URL_VARIABLE, write_postgres
from monitor.demo.simulator import Simulation
from monitor.errors import InputError
from monitor.results.findings import KINDS
from tests.support.postgres import sql


def tables(simulation):
    runs = [run.table() for run in simulation.runs]
    return [*runs, simulation.references["v1"], simulation.cancellations(), simulation.complaints()]


def test_the_champion_is_calibrated_and_saved_customers_pile_up():
    simulation = Simulation(30_000, weeks=30, holdout_share=0.5)
    rows = simulation.rows(simulation.matured[-1])
    held, flagged = rows.holdout, rows.score >= simulation.threshold

    assert roc_auc_score(rows.outcome[held], rows.score[held]) == pytest.approx(0.78, abs=0.025)
    assert simulation.matured[-1].true_auc() == pytest.approx(0.78, abs=0.015)
    assert rows.outcome[held].mean() == pytest.approx(rows.score[held].mean(), rel=0.1)
    assert rows.outcome[flagged & ~held].mean() < 0.8 * rows.outcome[flagged & held].mean()
    assert flagged[~held].mean() > 1.15 * flagged[held].mean()
    assert not rows.treated[held].any() and {len(run.ids) for run in simulation.runs} == {30_000}


def test_a_challenger_learns_a_changed_relationship_and_changes_no_fate_until_promoted():
    alone, shadowed = (Simulation(3000, weeks=2, incidents=[Incident("relationship-change", 1)]) for _ in range(2))
    shadowed.add_version("v2")
    for simulation in (alone, shadowed):
        simulation.advance(2)
    assert shadowed.runs[-1].true_auc("v2") > shadowed.runs[-1].true_auc("v1") + 0.1
    assert shadowed.cancellations() == alone.cancellations()

    shadowed.promote("v2")
    shadowed.advance()
    assert list(shadowed.runs[-1].scores) == ["v2"]


def test_every_incident_changes_the_data():
    healthy = tables(Simulation(1000, weeks=3))
    assert tables(Simulation(1000, weeks=3)) == healthy
    for name in RECIPES:
        assert tables(Simulation(1000, weeks=3, incidents=[Incident(name, 1)])) != healthy, name


def test_incidents_cover_every_kind_that_data_can_cause():
    kinds = {recipe.answer.kind for recipe in RECIPES.values()}
    assert set(KINDS) - kinds == {"monitor-failing", "retraining-stalled", "score-drift"}  # that comes with drift


def test_an_unknown_incident_names_the_nearest():
    with pytest.raises(InputError, match="Did you mean 'price-rise'"):
        Incident("price rise")


def test_postgres_takes_further_weeks_and_the_config_holds_no_url(postgres, tmp_path, monkeypatch):
    simulation = Simulation(200, weeks=2)
    write_postgres(simulation, tmp_path, postgres, "shop")
    simulation.advance()
    config = write_postgres(simulation, tmp_path, postgres, "shop", from_week=2)

    assert "127.0.0.1" not in config.read_text()
    monkeypatch.setenv(URL_VARIABLE, postgres)
    query = load_settings(config).model("churn").predictions.query
    ((rows, logins),) = sql(postgres, f"SELECT count(*), sum(logins) FROM ({query}) AS joined")
    assert (rows, logins) == (600, sum(run.features["logins"].sum().item() for run in simulation.runs))
