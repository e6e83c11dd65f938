from datetime import UTC, datetime

from monitor.config.load import load_settings
from monitor.pipeline.weekly import publish_due
from monitor.store import reports
from monitor.store.database import open_store
from tests.support.frames import frame, key, process, write_project
from tests.support.receiver import Receiver


def test_only_the_newest_due_report_is_kept_and_announced_once(tmp_path, store_url):
    with Receiver() as receiver:
        more = f'[store]\nurl = "{store_url}"\n[channels.c]\ntype = "webhook"\nurl = "{receiver.url}"\n'
        write_project(tmp_path, frame(0), [frame(week + 1, shift=week == 3) for week in range(4)], more=more)
        for week, days in ((2, 1), (2, 6), (3, 0), (3, 1)):  # the third is at midnight, before 08:00
            process(tmp_path, week, days)
        first, second = (event["data"] for event in receiver.events("report.published"))
    assert (first["week"], first["decisions"]) == (key(2), [])
    assert (second["status"], second["verdict"]) == ("warning", "The inputs have drifted.")
    assert second["report_url"].endswith(f"/reports/m/{key(3)}")
    with open_store(load_settings(tmp_path / "scorewatch.toml")) as store, store.read() as connection:
        assert [str(each.week) for each in reports.listed(connection, "m")] == [key(3), key(2)]


def test_nothing_is_sent_before_the_first_run(tmp_path):
    settings = load_settings(write_project(tmp_path, frame(0), [frame(1)]) / "scorewatch.toml")
    with open_store(settings) as store:
        publish_due(store, settings, settings.model("m"), datetime.now(UTC))
        with store.read() as connection:
            assert reports.listed(connection, "m") == []
