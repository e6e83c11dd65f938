import re

from tests.support.postgres import sql
from tests.support.projects import scorewatch


def test_the_demo_tells_its_story_and_leaves_a_report(built_demo):
    printed = (built_demo / "printed.txt").read_text()
    story = ["bad-data", "base-rate-shift", "performance-drop", "champion.promoted", "holdout-gap-shrinking"]
    assert [kind for kind in re.findall(r"^[\d-]{10}  ([\w.-]+)", printed, re.MULTILINE) if kind in story] == story
    assert "reports/weekly.html" in printed
    assert "<svg" in (built_demo / "reports/weekly.html").read_text()


def test_it_replaces_nothing_that_it_did_not_make(tmp_path, postgres):
    (tmp_path / "scorewatch.toml").write_text("# mine")
    assert "Choose another --dir" in scorewatch(tmp_path, "demo", "--dir", tmp_path, code=2)
    sql(postgres, "CREATE SCHEMA scorewatch_demo; CREATE TABLE scorewatch_demo.mine (id int)")
    refusal = scorewatch(tmp_path, "demo", "--dir", tmp_path / "demo", "--postgres", postgres, code=2)
    assert "the demo did not make it" in refusal
    assert ((tmp_path / "scorewatch.toml").read_text(), sql(postgres, "TABLE scorewatch_demo.mine")) == ("# mine", [])
