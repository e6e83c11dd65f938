"""Draws a chart with matplotlib, as inline SVG that takes its colours and type from the stylesheet."""

import hashlib
import io
import re
import threading
import warnings
from functools import cache, lru_cache
from xml.etree import ElementTree

import matplotlib
import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from monitor import words
from monitor.reporting import phrases
from monitor.reporting.charts import BarChart, Chart, LineChart, Mark, Series, Unit

# In points. One narrow size serves a phone and a column of a wide page, so that text is legible on both.
_WIDTH = 360
_PLOT_HEIGHT = 132
_LETTER = 6.4
_BAR_PITCH = 17
_VALUES_WIDTH = 84
_LONGEST_LABEL = 22
_MOST_DOTS = 16  # a longer line shows only its end, and values that have no neighbour

_drawing = threading.Lock()  # the sheet, and matplotlib's settings, are shared


@lru_cache(maxsize=1024)
def draw(chart: Chart) -> Markup:
    with _drawing, matplotlib.rc_context(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the browser's fonts set the text
        matplotlib.rcdefaults()
        matplotlib.rcParams.update({"svg.fonttype": "none", "text.parse_math": False})
        figure = _bars(chart) if isinstance(chart, BarChart) else _lines(chart)
        drawn = io.StringIO()
        figure.savefig(drawn, format="svg")
    return _inline(drawn.getvalue(), chart)


def _canvas(height: float, left: float, right: float, top: float, bottom: float) -> tuple[Figure, Axes]:
    """Margins are fixed and labels placed directly: automatic layout and ticks would triple the time."""
    figure, axes = _sheet()
    for artist in (*axes.lines, *axes.collections, *axes.patches, *axes.texts):
        artist.remove()
    full = top + height + bottom
    figure.set_size_inches(_WIDTH / 72, full / 72)
    axes.set_position((left / _WIDTH, bottom / full, 1 - (left + right) / _WIDTH, height / full))
    return figure, axes


@cache
def _sheet() -> tuple[Figure, Axes]:
    """One for all charts, since making axes takes as long as drawing on them."""
    figure = Figure(frameon=False)
    axes = figure.add_axes((0, 0, 1, 1))
    axes.set_axis_off()
    return figure, axes


def _lines(chart: LineChart) -> Figure:
    figure, axes = _canvas(_PLOT_HEIGHT, left=44, right=20, top=16, bottom=36 if chart.x_label else 20)
    xs = [dot.x for series in chart.series for dot in series.dots] + list(chart.waiting or ())
    left, right = _widened(min(xs), max(xs))
    levels = _levels(chart)
    axes.set(xlim=(left, right), ylim=(levels[0], levels[-1]))
    across, upright = axes.get_xaxis_transform(), axes.get_yaxis_transform()

    if chart.waiting:
        axes.axvspan(*chart.waiting, gid="waiting")
    axes.hlines(levels, left, right, gid="grid")
    if levels[0] <= 0 <= levels[-1]:
        axes.hlines([0], left, right, gid="zero")
    for level, label in zip(levels, _labels(levels, chart.y_unit), strict=True):
        axes.text(-0.02, level, label, transform=upright, ha="right", va="center")
    for tick in _x_ticks(chart, left, right):
        axes.text(tick.x, -0.12, _shortened(tick.label), transform=across, ha="center")
    if chart.x_label:
        axes.text(0.5, -0.245, chart.x_label, transform=axes.transAxes, ha="center")
    for series in reversed(chart.series):
        _plot(axes, series, levels[0], levels[-1])
    _mark(axes, [mark for mark in chart.marks if left <= mark.x <= right], (right - left) * _LETTER / _WIDTH)
    return figure


def _mark(axes: Axes, marks: list[Mark], letter_width: float) -> None:
    axes.vlines([mark.x for mark in marks], *axes.get_ylim(), gid="mark")
    crowds: list[list[Mark]] = []  # marks that are too close for a label each
    for mark in sorted(marks, key=lambda mark: mark.x):
        if crowds and mark.x - crowds[-1][-1].x < letter_width * (len(mark.label) + 2):
            crowds[-1].append(mark)
        else:
            crowds.append([mark])
    for crowd in crowds:
        middle, label = (crowd[0].x + crowd[-1].x) / 2, ", ".join(mark.label for mark in crowd)
        axes.text(middle, 1.03, label, transform=axes.get_xaxis_transform(), ha="center", gid="flag")


def _plot(axes: Axes, series: Series, floor: float, ceiling: float) -> None:
    x, y, low, high = np.array([(dot.x, dot.y, dot.low, dot.high) for dot in series.dots], dtype=float).T
    low, high = low.clip(floor, ceiling), high.clip(floor, ceiling)
    known = np.isfinite(y)
    alone = known & ~np.r_[False, known[:-1]] & ~np.r_[known[1:], False]
    if np.isfinite(low).any():
        axes.fill_between(x, low, high, gid=f"band {series.look}")
    if alone.any():
        axes.vlines(x[alone], low[alone], high[alone], gid=f"whisker {series.look}")
    axes.plot(x, y, gid=f"line {series.look}")
    dotted = alone
    if series.look == "main" and known.any():
        dotted = known if known.sum() <= _MOST_DOTS else alone | (x == x[known][-1])
    axes.plot(x[dotted], y[dotted], "o", markersize=4.5, gid=f"dots {series.look}")


def _widened(low: float, high: float) -> tuple[float, float]:
    if high > low:
        return low, high
    margin = abs(low) / 10 or 1
    return low - margin if low else 0, high + margin


def _levels(chart: LineChart) -> list[float]:
    """The heights of the grid lines. One very wide interval is cut off, lest it flatten the line."""
    values = [value for series in chart.series for value in series.known] + [0.0] * chart.from_zero
    low, high = min(values), max(values)
    dots = [dot for series in chart.series for dot in series.dots]
    if bounds := [(dot.low, dot.high) for dot in dots if dot.low is not None and dot.high is not None]:
        reach = 1.5 * float(np.median([upper - lower for lower, upper in bounds]))
        low = min(low, max(low - reach, min(lower for lower, _ in bounds)))
        high = max(high, min(high + reach, max(upper for _, upper in bounds)))
    return _round_values(*_widened(low, high))


def _round_values(low: float, high: float) -> list[float]:
    return [float(value) for value in MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values(low, high)]


def _labels(values: list[float], unit: Unit) -> list[str]:
    """All with the same suffix and as many decimals as the step between them needs."""
    largest = max(map(abs, values))
    if not 1e-4 < largest < 1e15:
        return [f"{value:z.3g}" for value in values]
    scale, suffix = {"share": (100.0, "%"), "rate": (100.0, "%"), "points": (100.0, "")}.get(unit, (1.0, ""))
    for size, letter in ((1e3, "k"), (1e6, "M"), (1e9, "B"), (1e12, "T")):
        if unit == "number" and largest >= 2 * size:
            scale, suffix = 1 / size, letter
    decimals = max(0, -int(np.floor(np.log10((values[1] - values[0]) * scale) + 1e-9)))
    labels = [f"{value * scale:.{decimals}f}{suffix}" if abs(value) > largest / 1e9 else "0" for value in values]
    return [label.replace("-", "\N{MINUS SIGN}") for label in labels]


def _x_ticks(chart: LineChart, left: float, right: float) -> list[Mark]:
    if not chart.ticks:
        values = _round_values(left, right)
        return [
            Mark(*tick) for tick in zip(values, _labels(values, chart.x_unit), strict=True) if left <= tick[0] <= right
        ]
    apart = (max(len(tick.label) for tick in chart.ticks) + 5) * _LETTER / _WIDTH * (right - left)
    shown: list[Mark] = []
    for tick in reversed(chart.ticks):
        if not shown or shown[-1].x - tick.x >= apart:
            shown.append(tick)
    return shown


def _bars(chart: BarChart) -> Figure:
    labels = [_shortened(bar.label) for bar in chart.bars]
    margin = 10 + _LETTER * max(map(len, labels))
    figure, axes = _canvas(_BAR_PITCH * len(labels), left=margin, right=_VALUES_WIDTH, top=2, bottom=2)
    longest = max(max(bar.reference, bar.current) for bar in chart.bars) or 1
    axes.set(xlim=(0, longest), ylim=(len(labels) - 0.5, -0.5))
    # The run's thin bar lies on the reference's wide one.
    for look, half, shares in (
        ("guide", 0.42, [bar.reference for bar in chart.bars]),
        ("main", 0.2, [bar.current for bar in chart.bars]),
    ):
        boxes = [[(0, y - half), (x, y - half), (x, y + half), (0, y + half)] for y, x in enumerate(shares) if x]
        axes.add_collection(PolyCollection(boxes, gid=f"bar {look}"), autolim=False)
    edge = longest * (_WIDTH - margin) / (_WIDTH - margin - _VALUES_WIDTH)
    for y, (label, bar) in enumerate(zip(labels, chart.bars, strict=True)):
        axes.text(-longest * 0.03, y, label, ha="right", va="center")
        change = f"{_share(bar.reference)} \N{RIGHTWARDS ARROW} {_share(bar.current)}"
        axes.text(edge, y, change, ha="right", va="center")
    return figure


def _share(share: float) -> str:
    return "<0.1%" if 0 < share < 0.001 else words.percent(round(share, 3) if share < 0.01 else share)


def _shortened(label: str) -> str:
    """On one line, and without the control characters that XML cannot hold."""
    label = "".join(letter if letter.isprintable() else " " for letter in label).strip() or "(blank)"
    return words.shorten(label, _LONGEST_LABEL)


def _described(chart: Chart) -> str:
    """For those who cannot see it."""
    if isinstance(chart, BarChart):
        parts = [
            f"{_shortened(bar.label)}: from {_share(bar.reference)} to {_share(bar.current)}" for bar in chart.bars
        ]
    else:
        parts = [
            f"{series.name}: from {phrases.amount(known[0], chart.y_unit)} to {phrases.amount(known[-1], chart.y_unit)}"
            for series in chart.series
            if (known := series.known)
        ]
    return ". ".join([chart.title, *parts])


def _inline(document: str, chart: Chart) -> Markup:
    """Each artist's gid becomes a class in place of its style, and ids become this chart's own."""
    prefix = "c" + hashlib.sha256(repr(chart).encode()).hexdigest()[:8]
    ids: dict[str, str] = {}
    root = ElementTree.fromstring(document)
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
        given, element.attrib, element.tail = element.attrib, {}, None
        for name in ("d", "x", "y"):
            if name in given:
                element.set(name, " ".join(re.sub(r"(\.\d)\d+", r"\1", given[name]).split()))
        if target := given.get("{http://www.w3.org/1999/xlink}href"):
            element.set("href", f"#{ids[target[1:]]}")
        if anchor := re.search(r"text-anchor: (\w+)", given.get("style", "")):
            element.set("text-anchor", anchor[1])
        if element.tag == "path" and "id" in given:
            element.set("id", ids.setdefault(given["id"], f"{prefix}-{len(ids)}"))
        elif element.tag == "g" and re.fullmatch(r"[a-z ]+", given.get("id", "")):
            element.set("class", given["id"])
        if element.tag != "text":
            element.text = None
        if element is root:
            root.attrib = {"viewBox": given["viewBox"], "role": "img", "aria-label": _described(chart)}
    root[:] = root.findall("g")  # leaves out metadata, clip paths and a style that would reach the whole page
    return Markup(ElementTree.tostring(root, encoding="unicode"))
