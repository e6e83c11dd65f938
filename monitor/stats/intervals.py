"""95% intervals for shares and means of independent rows."""

import math

from scipy.special import stdtrit

from monitor.results.base import Estimate

Z = 1.959963984540054


def student(freedom: float) -> float:
    """The number of standard errors in half of an interval, when the error is itself estimated."""
    return float(stdtrit(freedom, 0.975))


def around(value: float, error: float | None, width: float = Z) -> Estimate:
    """`value`, give or take `width` standard errors. Without an error there are no bounds."""
    if error is None or not math.isfinite(error):
        return Estimate(value=value)
    return Estimate(value=value, low=value - width * error, high=value + width * error)


def clipped(estimate: Estimate, least: float, most: float) -> Estimate:
    """Keeps the bounds within what the quantity can be."""
    if estimate.low is None or estimate.high is None:
        return estimate
    return Estimate(value=estimate.value, low=max(estimate.low, least), high=min(estimate.high, most))


def scaled(estimate: Estimate, factor: float, shift: float = 0.0) -> Estimate:
    """The estimate of `factor` times the quantity, plus `shift`."""
    value = estimate.value * factor + shift
    if estimate.low is None or estimate.high is None:
        return Estimate(value=value)
    low, high = sorted((estimate.low * factor + shift, estimate.high * factor + shift))
    return Estimate(value=value, low=low, high=high)


def error_of(estimate: Estimate) -> float | None:
    """The standard error that an interval implies."""
    if estimate.low is None or estimate.high is None:
        return None
    return (estimate.high - estimate.low) / (2 * Z)


def _wilson_bounds(events: float, rows: float) -> tuple[float, float]:
    centre = (events + Z**2 / 2) / (rows + Z**2)
    half = Z * math.sqrt(events * (rows - events) / rows + Z**2 / 4) / (rows + Z**2)
    return (0.0 if events == 0 else centre - half), (1.0 if events == rows else centre + half)


def wilson(events: float, rows: float) -> Estimate:
    """A share, with Wilson's score interval. `rows` must be above zero."""
    low, high = _wilson_bounds(events, rows)
    return Estimate(value=events / rows, low=low, high=high)


def newcombe(events: float, rows: float, other_events: float, other_rows: float) -> Estimate:
    """The first share minus the other, with Newcombe's hybrid score interval. Both need rows."""
    share, other = events / rows, other_events / other_rows
    low, high = _wilson_bounds(events, rows)
    other_low, other_high = _wilson_bounds(other_events, other_rows)
    return Estimate(
        value=share - other,
        low=share - other - math.hypot(share - low, other_high - other),
        high=share - other + math.hypot(high - share, other - other_low),
    )


def _variance_of_mean(rows: float, total: float, squares: float) -> float:
    return max(squares - total**2 / rows, 0.0) / (rows - 1) / rows


def welch(first: tuple[float, float, float], other: tuple[float, float, float]) -> Estimate:
    """The first mean minus the other. Each side is its rows (above zero), sum, and sum of squares."""
    difference = first[1] / first[0] - other[1] / other[0]
    if min(first[0], other[0]) < 2:
        return Estimate(value=difference)
    variance, other_variance = _variance_of_mean(*first), _variance_of_mean(*other)
    if variance + other_variance == 0:
        return Estimate(value=difference)
    freedom = (variance + other_variance) ** 2 / (variance**2 / (first[0] - 1) + other_variance**2 / (other[0] - 1))
    return around(difference, math.sqrt(variance + other_variance), student(freedom))
