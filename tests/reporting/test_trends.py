from monitor.reporting.trends import Trends
from monitor.results.run import DecisionValues
from tests.support.results import finding, matured, scored, standing


def test_incidents_promotions_and_threshold_changes_are_marked_once():
    drift, new = finding("feature-drift"), {"version": "v2", "decision": DecisionValues(threshold=0.4)}
    trends = Trends(standing(matured(0), matured(1, drift), matured(2), scored(3, drift), scored(4, **new)))
    assert [(event.run.run, event.text) for event in trends.events] == [
        ("2026-01-12", "The inputs have drifted"),
        ("2026-02-02", "v2 became the champion. The threshold became 0.4"),
    ]
    (chart,) = trends.performance()
    assert [mark.label for mark in chart.marks] == ["1", "2"]
    assert chart.waiting == (chart.ticks[2].x, chart.ticks[4].x)


def test_a_run_without_results_leaves_a_gap_and_not_a_zero():
    (chart,) = Trends(standing(matured(0), matured(1, performance=None), matured(2))).performance()
    assert [dot.y for dot in chart.series[0].dots] == [0.8, None, 0.8]


def test_runs_that_share_a_day_go_by_their_keys():
    (chart,) = Trends(standing(matured(0, run="a"), matured(0, run="b"))).performance()
    assert [(tick.x, tick.label) for tick in chart.ticks] == [(0, "a"), (1, "b")]
