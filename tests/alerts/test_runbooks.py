import re
import shlex

from monitor import assets
from monitor.alerts import runbooks
from monitor.demo.project import write_postgres
from monitor.demo.simulator import Simulation
from monitor.results.findings import KINDS
from tests.support.business import channel
from tests.support.postgres import sql
from tests.support.projects import scorewatch


def blocks(kind, language):
    return re.findall(rf"```{language}\n(.*?)```", runbooks.text(kind), re.DOTALL)


def test_every_kind_has_a_runbook_of_the_same_shape():
    assert {path.stem for path in assets.folder("runbooks").iterdir()} == set(KINDS)
    for kind in KINDS:
        headings = re.findall(r"^## (.*)", runbooks.text(kind), re.MULTILINE)
        assert headings == ["Meaning", "Impact", "Diagnosis", "Mitigation", "Escalation"]
        assert blocks(kind, "sh")


def test_a_runbook_is_printed_without_a_configuration(tmp_path):
    assert scorewatch(tmp_path, "runbook", "bad-data") == runbooks.text("bad-data")
    assert "Did you mean 'bad-data'?" in scorewatch(tmp_path, "runbook", "bad_data", code=2)
    assert list(tmp_path.iterdir()) == []


def test_the_sql_runs_on_the_demo_tables(postgres, tmp_path):
    business = Simulation(1000, weeks=6)
    write_postgres(business, tmp_path, postgres, "public")
    for kind in KINDS:
        for query in blocks(kind, "sql"):
            rows = sql(postgres, query.replace("'RUN'", f"'{business.runs[0].key}'"))
            looks_for_faults = "HAVING" in query or "pg_stat_activity" in query
            assert bool(rows) != looks_for_faults, query


def test_the_commands_run_on_the_demo(demo, receiver, monkeypatch):
    monkeypatch.chdir(demo)
    with (demo / "scorewatch.toml").open("a") as config:
        config.write(channel(receiver))
    runs = scorewatch(demo, "runs", "churn", "--json")
    blocked = next(run["run"] for run in runs if run["gate"] == "block")
    matured = [run["run"] for run in runs if run["performance"]][-1]
    alert = scorewatch(demo, "alerts", "list", "--json")[0]["id"]

    def live_request():
        return scorewatch(demo, "retrain", "request", "churn", "--json")["id"]

    done = set()
    for kind in KINDS:
        for line in "".join(blocks(kind, "sh")).splitlines():
            names = {"MODEL": "churn", "RUN": blocked if kind == "bad-data" else matured, "ID": alert}
            names |= {"CHANNEL": "oncall", "REQUEST": "REQUEST" in line and live_request()}
            program, *arguments = (names.get(word, word) for word in shlex.split(line))
            assert program == "scorewatch"
            # Runbooks share commands, which differ only in their reason or their output file.
            if (command := tuple(arguments[:4])) not in done or "--revoke" in arguments:
                done.add(command)
                assert scorewatch(demo, *arguments, code=3 if command == ("gate", "churn", blocked) else 0)
