import pytest

from tests.support.alerts import Watch, finding
from tests.support.business import channel
from tests.support.projects import scorewatch

MODEL = """
[models.churn]
id = "id"
reference = { file = "reference.parquet" }
predictions = { file = "predictions.parquet", run = "run" }
"""


@pytest.fixture
def alerts(sqlite, tmp_path, receiver, monkeypatch):
    """Runs `scorewatch alerts ...` in a project with one alert, which is queued and not yet sent."""
    monkeypatch.setenv("SCOREWATCH_USER", "on-call")
    (tmp_path / "scorewatch.toml").write_text(MODEL + channel(receiver))
    found = finding("bad-data", "critical", summary="Plan is \x1b[2J[red].", next_step="Fix it.")
    Watch(sqlite, oncall=receiver.channel).judge(1, found)
    return lambda *arguments, code=0: scorewatch(tmp_path, "alerts", *arguments, code=code)


def test_an_alert_is_read_handled_and_closed(alerts, receiver):
    assert "[2J[red]" in alerts("list")
    assert "\x1b" not in alerts("list") + alerts("show", 1)
    assert "First: Fix it." in alerts("show", 1)
    assert alerts("ack", 1) == "Alert 1 is acknowledged by on-call\n"
    assert alerts("silence", 1, "--for", "2d", "--reason", "Known", "--json")["state"] == "silenced"
    alerts("resolve", 1, "--reason", "Retired")
    assert alerts("list", "--json") == []
    assert [each["state"] for each in alerts("list", "--all", "--json")] == ["resolved"]
    assert [event["data"]["state"] for event in receiver.events()] == ["firing", "acknowledged", "silenced", "resolved"]


def test_a_broken_channel_is_seen_mended_and_caught_up(alerts, receiver):
    receiver.usual = 400
    assert "HTTP 400" in alerts("test", "oncall", code=1)
    assert alerts("test", "oncall", "--json", code=1)["delivered"] is False
    assert "failing" in alerts("channels")
    assert "Critical: bad-data" in alerts("failed")
    assert "Not every message arrived" in alerts("resend", code=1)
    receiver.usual = 200
    assert "works" in alerts("test", "oncall")
    [failed] = alerts("failed", "--json")
    assert [each["state"] for each in alerts("resend", failed["id"], "--json")] == ["sent"]
    assert [(each["state"], each["failed"]) for each in alerts("channels", "--json")] == [("working", 0)]


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["ack", 9], "no alert 9"),
        (["silence", 1, "--for", "soon", "--reason", "Known"], "not a duration"),
        (["test", "oncal"], "Did you mean 'oncall'?"),
        (["list", "--model", "chrun"], "Did you mean 'churn'?"),
        (["resend", "msg_1"], "no failed delivery"),
    ],
)
def test_mistakes_are_named(alerts, arguments, complaint):
    assert complaint in alerts(*arguments, code=2)
