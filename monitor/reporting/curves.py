"""The charts of one matured run: calibration, ranking and profit."""

from monitor import words
from monitor.reporting.charts import Dot, LineChart, Mark, Series, Unit, dot
from monitor.results.performance import DecisionAdvice, Performance, Point


def calibration_charts(performance: Performance, is_probability: bool) -> list[LineChart]:
    if not (bins := performance.calibration):
        return []
    ends = (min(each.predicted for each in bins), max(each.predicted for each in bins))
    series = (
        Series("Observed", tuple(dot(each.predicted, each.observed) for each in bins)),
        Series("As predicted", tuple(Dot(end, end) for end in ends), "guide"),
    )
    note = "Above the dotted line, the scores are too low; below it, too high."
    unit: Unit = "share" if is_probability else "number"
    return [LineChart("Calibration", note, series, unit, unit, x_label="Predicted")]


def ranking_charts(performance: Performance) -> list[LineChart]:
    def curve(points: list[Point]) -> Series:
        return Series("Model", tuple(Dot(point.x, point.y) for point in points))

    charts = []
    if performance.roc:
        series = (curve(performance.roc), Series("Chance", (Dot(0, 0), Dot(1, 1)), "guide"))
        note = "The share of outcomes that are caught, as the threshold falls."
        charts.append(LineChart("ROC curve", note, series, "share", "share", x_label="False positive rate"))
    if performance.precision_recall:
        note, only = "The share of flagged rows that have the outcome.", (curve(performance.precision_recall),)
        charts.append(LineChart("Precision", note, only, "share", "share", x_label="Recall", from_zero=True))
    return charts


def profit_charts(advice: DecisionAdvice) -> list[LineChart]:
    """Without the ends, which would hide the peak: flagging all loses a lot, and flagging a handful is flat."""
    named = {"Best": advice.best, "Today": advice.current}
    if advice.capacity and any(point.flagged > advice.capacity for point in advice.curve):
        within = [point for point in advice.curve if point.flagged <= advice.capacity]
        named["Capacity"] = max(within, key=lambda point: point.flagged, default=None)
    marked = {name: point for name, point in named.items() if point}
    floor = -max(abs(point.profit) for point in marked.values())
    lowest = min(point.threshold for point in marked.values())
    highest = max(point.threshold for point in marked.values())
    fewest = max(point.flagged for point in marked.values()) / 20
    shown = [
        point
        for point in advice.curve
        if (point.profit >= floor or point.threshold >= lowest)
        and (point.flagged >= fewest or point.threshold <= highest)
    ]
    dots = sorted({(point.threshold, point.profit) for point in (*shown, *marked.values())})
    source = "measured against the holdout" if advice.save_rate_measured else "as configured"
    return [
        LineChart(
            "Profit by threshold",
            f"For one run, at a save rate of {words.percent(advice.save_rate)}, {source}.",
            (Series("Profit", tuple(Dot(*each) for each in dots)),),
            x_label="Threshold",
            marks=tuple(Mark(point.threshold, name) for name, point in marked.items()),
            from_zero=True,
        )
    ]
