import re
from dataclasses import replace
from datetime import timedelta
from html import unescape

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import accuracy_score, mean_absolute_error, roc_auc_score

from monitor.config.load import load_settings
from monitor.store import runs
from monitor.store.database import open_store
from tests.support.frames import LABELS, TASKS, frame, key, process, write_project
from tests.support.projects import scorewatch

pytestmark = pytest.mark.xdist_group("reports")


def report(folder, *options):
    scorewatch(folder, "report", "m", "-o", folder / "out.html", *options)
    return (folder / "out.html").read_text(encoding="utf-8")


def text_of(html):
    return " ".join(unescape(re.sub(r"(?s)<style>.*?</style>|<[^>]+>", " ", html)).split())


def sections(html):
    return re.findall(r'<section[^>]* id="([^"]+)"', html)


@pytest.fixture(scope="module")
def monitored(tmp_path_factory):
    """Ten healthy runs. Reports were sent in weeks 7 and 9."""
    batches = [frame(week + 1, 3000) for week in range(10)]
    folder = write_project(tmp_path_factory.mktemp("reports"), frame(0, 6000), batches, more=LABELS)
    process(folder, 7)
    process(folder, 9)
    return folder


def test_a_healthy_week_is_short_and_self_contained(monitored):
    html = report(monitored)
    assert "All is well" in html
    assert sections(html) == ["status", "drift", "performance", "method"]
    assert not re.search(r"<script|<img|\bsrc=|url\(|@import", html)


def test_the_newest_scored_and_matured_runs_are_told_apart(monitored):
    text = text_of(report(monitored))
    assert f"The newest scored run is {key(9)}" in text
    assert f"{key(5)} , the newest matured run, 28 days older" in text
    assert "Waiting for actuals" in text
    assert "cannot see a changed relationship" in text


def test_any_day_of_a_week_gives_the_report_that_was_sent(monitored):
    sent = report(monitored, "--week", key(7))
    assert "Made on 27 Feb 2025" in sent
    assert report(monitored, "--week", "2025-02-19") == sent


def test_a_week_without_a_report_is_rebuilt_from_what_was_known_then(monitored):
    text = text_of(report(monitored, "--week", key(5)))
    assert f"The newest scored run is {key(5)}" in text
    assert f"{key(0)} , the newest matured run" in text
    assert "rebuilt" in text


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (["n"], "There is no model 'n'"),
        (["m", "--week", "2024-01-01"], "Its first is of 2025-01-06"),
        (["m", "--week", "9999-12-31"], "in the future"),
        (["m", "--week", "March"], "--week"),
        (["m", "--run", "none"], "lists the runs"),
        (["m", "--evidently"], "add --run"),
        (["m", "--run", key(0), "--week", key(0)], "not both"),
        (["m", "-o", "/"], "Cannot write /"),
    ],
)
def test_bad_requests_are_refused_with_advice(monitored, arguments, advice):
    assert advice in scorewatch(monitored, "report", *arguments, code=2)


def test_there_is_no_report_before_the_first_run_is_judged(tmp_path):
    write_project(tmp_path, frame(0), [frame(1)])
    assert "scorewatch process" in scorewatch(tmp_path, "report", "m", code=2)


def test_the_latest_report_follows_the_store_at_once(tmp_path):
    write_project(tmp_path, frame(0), [frame(1), frame(2).assign(x1=np.nan)])
    process(tmp_path, 1)
    assert "The data looks broken" in report(tmp_path)
    scorewatch(tmp_path, "accept", "m", key(1), "--reason", "It was retired")
    assert '<p class="verdict warning">' in report(tmp_path)
    assert '<p class="verdict critical">' in report(tmp_path, "--week", key(1))


@pytest.mark.parametrize(
    ("task", "figure"),
    [
        ("binary", lambda run: f"AUC {roc_auc_score(run.truth, run.score):.3f}"),
        ("regression", lambda run: f"MAE {mean_absolute_error(run.truth, run.score):.3g}"),
        ("multiclass", lambda run: f"Accuracy {accuracy_score(run.truth, predicted_class(run)):.0%}"),
    ],
)
def test_each_task_reports_the_metric_of_scikit_learn(tmp_path, task, figure):
    batches = [frame(week + 1, task=task, shift=week) for week in range(2)]
    write_project(tmp_path, frame(0, 2000, task=task), batches, TASKS[task], LABELS)
    process(tmp_path, 1, days=31)
    html = report(tmp_path, "--run", key(1))
    assert figure(batches[1]) in text_of(html)
    assert ("Which classes are confused" in html) == (task == "multiclass")
    assert "Estimated before actuals" in report(tmp_path)


def predicted_class(run):
    return run[["p_low", "p_mid", "p_top"]].idxmax(axis=1).str.removeprefix("p_")


def test_a_model_without_scores_has_only_the_sections_that_apply(tmp_path):
    write_project(tmp_path, frame(0).drop(columns="score"), [frame(1).drop(columns="score")], model="")
    process(tmp_path, 0)
    assert sections(report(tmp_path)) == ["status", "drift", "method"]


def test_a_report_holds_no_rows_and_does_not_grow_with_them(tmp_path):
    sizes = []
    for rows in (1000, 300_000):
        run = frame(1, rows, features=19, shift=1).assign(id=lambda made: made.id + 987_650_000)
        folder = write_project(tmp_path / str(rows), frame(0, 2000, features=19), [run])
        scorewatch(folder, "gate", "m", key(0))
        sizes.append(len(html := report(folder)))
        assert "98765" not in html
    assert sizes[1] == pytest.approx(sizes[0], rel=0.05)


def test_a_year_of_thirty_drifted_features_stays_under_500_kb(tmp_path):
    write_project(tmp_path, frame(0, features=30), [frame(1, features=30, shift=1)])
    scorewatch(tmp_path, "gate", "m", key(0))
    with open_store(load_settings(tmp_path / "scorewatch.toml")) as store, store.write() as tx:
        run, result = runs.get(tx, "m", key(0)), runs.result(tx, "m", key(0))
        for week in range(-150, 0):
            earlier = replace(run, key=key(week), scored_at=run.scored_at + timedelta(weeks=week))
            runs.save(tx, earlier, result.model_copy(update={"run": earlier.key, "scored_at": earlier.scored_at}))
    html = report(tmp_path)
    assert (html.count("<figure>"), html.count('<td class="major"')) == (31, 31 * 53)
    assert len(html.encode()) < 500_000


def test_an_outlier_leaves_the_distribution_readable(tmp_path):
    def with_outlier(seed, power):
        return frame(seed, 1001).assign(x1=[*np.random.default_rng(seed).random(1000) ** power, 1e14])

    write_project(tmp_path, with_outlier(0, 1), [with_outlier(1, 1.6)])
    process(tmp_path, 0)
    chart = re.search(r'aria-label="x1\. ([^"]+)"', report(tmp_path))[1]
    shares = [float(share) for share in re.findall(r"to ([\d.]+)%", chart)]
    assert len(shares) == 10
    assert 4 < min(shares) < max(shares) < 30


def test_the_deep_dive_says_when_the_rows_are_gone(tmp_path):
    write_project(tmp_path, frame(0), [frame(1), frame(2)])
    process(tmp_path, 1)
    predictions = pd.read_parquet(tmp_path / "predictions.parquet")
    predictions[predictions.run != key(0)].to_parquet(tmp_path / "predictions.parquet")
    assert "gone from the source" in scorewatch(tmp_path, "report", "m", "--run", key(0), "--evidently", code=2)
    assert "1,000 rows" in report(tmp_path, "--run", key(0))
