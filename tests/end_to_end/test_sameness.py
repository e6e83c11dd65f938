from monitor.demo.incidents import Incident
from monitor.demo.project import URL_VARIABLE, write_files, write_postgres
from monitor.demo.simulator import Simulation
from tests.support.projects import scorewatch


def flattened(value, path=""):
    if isinstance(value, dict | list):
        pairs = value.items() if isinstance(value, dict) else enumerate(value)
        return {key: leaf for name, inner in pairs for key, leaf in flattened(inner, f"{path}/{name}").items()}
    return {path: float(f"{value:.7g}") if isinstance(value, float) else value}


def test_files_on_sqlite_and_postgres_on_postgres_give_the_same_results(tmp_path, postgres, monkeypatch):
    monkeypatch.setenv(URL_VARIABLE, postgres)
    business = Simulation(3000, weeks=7, holdout_share=0.3, incidents=[Incident("nulls-jump", start=6)])
    write_files(business, tmp_path / "files")
    write_postgres(business, tmp_path / "tables", postgres, "data", extra=f'[store]\nurl = "{postgres}"')
    results = []
    for folder in (tmp_path / "files", tmp_path / "tables"):
        scorewatch(folder, "process", "--as-of", business.now.isoformat())
        results.append(scorewatch(folder, "runs", "churn", "--json"))
    assert results[0][0]["performance"] and results[0][-1]["gate"] == "block"
    assert flattened(results[0]) == flattened(results[1])
