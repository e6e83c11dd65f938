from tests.support.postgres import sql
from tests.support.programs import free_port
from tests.support.projects import scorewatch

TABLES = """
CREATE TABLE reference AS SELECT n AS tenure, 'a' AS plan, 0.5 AS score, (ARRAY['no', 'yes', 'maybe'])[n] AS churned
    FROM generate_series(1, 3) n;
CREATE TABLE "Scores" AS SELECT 1 AS id, date '2026-03-01' AS "Run", 0.5 AS score, 3 AS tenure, 'a' AS plan;
CREATE VIEW scores_view AS SELECT * FROM "Scores";
"""
MODEL = """
[models.churn]
id = "id"
score = "score"
exclude = ["churned"]
reference = { table = "reference" }
predictions = { table = "scores_view", run = "Run" }
"""


def validate(folder, url, model=MODEL, code=0):
    (folder / "scorewatch.toml").write_text(f'[source]\nurl = "{url}"\n{model}')
    return scorewatch(folder, "validate", "--json", code=code)


def test_a_missing_index_is_a_warning_whose_sql_mends_it(tmp_path, postgres):
    sql(postgres, TABLES)
    model = f'{MODEL}\n[store]\nurl = "{postgres}"'
    [problem] = validate(tmp_path, postgres, model)["problems"]
    assert problem["severity"] == "warning"
    assert problem["sql"] in scorewatch(tmp_path, "validate")
    sql(postgres, problem["sql"])
    result = validate(tmp_path, postgres, model)
    assert result["problems"] == []
    assert result["models"]["churn"] == {"features": ["tenure", "plan"], "runs": 1, "last_run": "2026-03-01"}
    assert sql(postgres, "SELECT count(*) FROM pg_stat_user_tables") == [(2,)]


def test_all_problems_come_at_once(tmp_path, postgres):
    sql(postgres, f"{TABLES} ALTER VIEW scores_view RENAME tenure TO months")
    model = MODEL.replace('id = "id"', 'id = "idd"\ncategorical = ["plann"]')
    model = model.replace('"reference" }', '"reference", label = "churned" }')
    model += (
        'actuals = { file = "labels.csv", label = "churned" }\n[channels.mail]\ntype = "apprise"\nurl = "nonsense://x"'
    )
    messages = " ".join(problem["message"] for problem in validate(tmp_path, postgres, model, code=2)["problems"])
    for cause in ("Did you mean 'id'", "Did you mean 'plan'", "'maybe'", "'tenure' is not in", "labels.csv", "Apprise"):
        assert cause in messages


def test_an_unreachable_source_is_one_problem_and_exit_code_1(tmp_path):
    [problem] = validate(tmp_path, f"postgresql://me@127.0.0.1:{free_port()}/db", code=1)["problems"]
    assert "could not be reached" in problem["message"]


def test_settings_that_cannot_work_are_named(tmp_path, postgres):
    sql(postgres, f"""{TABLES} TRUNCATE reference; INSERT INTO "Scores" SELECT 2, '2026-03-01', 0.5, 3, 'b'""")
    model = MODEL + 'columns.churned.max = 1\nholdout = { column = "plan", control = "a", treatment = ["model"] }'
    said = " ".join(problem["message"] for problem in validate(tmp_path, postgres, model, code=2)["problems"])
    assert "no rows in table reference" in said
    assert "`columns.churned` does nothing" in said
    assert "Set `treatment`" in said
