import re
from concurrent.futures import ThreadPoolExecutor
from xml.etree import ElementTree

import matplotlib
import pytest

from monitor.reporting.charts import Bar, BarChart, Dot, LineChart, Series
from monitor.reporting.svg import draw


def line(*values, title="AUC"):
    dots = tuple(Dot(week, value) for week, value in enumerate(values))
    return LineChart(title, "A note.", (Series("Measured", dots),))


def texts(svg):
    return [text.text for text in ElementTree.fromstring(svg).iter("text")]


@pytest.mark.parametrize("label", ["<script>x</script>", "$5 to $10", r"$\frac{", "a & b", "東京", '" onload="x'])
def test_a_label_stays_text(label):
    svg = draw(BarChart(label, "", (Bar(label, 0.5, 0.25),)))
    assert texts(svg) == [label, "50% \N{RIGHTWARDS ARROW} 25%"]
    assert ElementTree.fromstring(svg).get("aria-label").startswith(label)


def test_control_characters_and_long_labels_do_not_break_a_chart():
    assert texts(draw(BarChart("", "", (Bar("a\x00\nb" + "c" * 999, 1, 1),))))[0] == "a  b" + "c" * 17 + "…"


def test_colours_are_left_to_the_stylesheet_and_ids_are_each_charts_own():
    first, second = draw(line(1, 2)), draw(line(2, 1))
    assert "style" not in first
    ids = re.findall(r' id="([^"]+)"', first + second)
    assert len(set(ids)) == len(ids) == 2


@pytest.mark.parametrize(
    "values", [(0, 0), (0.8, 0.8), (None, 3, None), (1e-9, 2e-9), (-4e6, 9e6), (0.5, 1e14), (1e300, 0)]
)
def test_any_range_gets_distinct_labels_that_fit_the_margin(values):
    root = ElementTree.fromstring(draw(line(*values)))
    labels = [text.text for text in root.iter("text") if text.get("text-anchor") == "end"]
    assert len(set(labels)) == len(labels) > 1
    assert max(map(len, labels)) <= 8


def test_threads_draw_the_same_and_leave_the_users_settings_alone():
    charts = [line(1, 2, number) for number in range(6)]
    with matplotlib.rc_context({"text.usetex": True, "svg.fonttype": "path"}), ThreadPoolExecutor(6) as pool:
        drawn = list(pool.map(draw.__wrapped__, charts))
        assert matplotlib.rcParams["text.usetex"]
    assert drawn == [draw.__wrapped__(chart) for chart in charts]
