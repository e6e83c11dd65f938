"""The simulated customers: their lasting traits, their true risk, and what a model sees of them."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

Columns = dict[str, NDArray[Any]]  # one entry for each customer
Scorer = Callable[[Columns], NDArray[np.float64]]

MONTH_DAYS = 30
_LEAST_HAZARD = 0.009
_LONGEST_TENURE = 120  # months; the warehouse counts no further


def draw_people(rng: np.random.Generator, count: int) -> Columns:
    """Lasting traits, as they are spread in a settled business that makes no offers."""

    def pick(**shares: float) -> NDArray[Any]:
        return rng.choice(list(shares), count, p=list(shares.values()))

    people = {
        "plan": pick(basic=0.42, standard=0.38, premium=0.2),
        "region": pick(north=0.33, south=0.3, east=0.23, west=0.14),
        "channel": pick(web=0.55, app=0.37, partner=0.08),
        "autopay": rng.random(count) < 0.68,
        "devices": 1 + rng.binomial(4, 0.3, count),
        "engagement": rng.standard_normal(count),
        "mood": rng.standard_normal(count),
        "support_tickets": rng.poisson(0.6, count),
        "payment_failures": rng.poisson(0.2, count),
        "lot": rng.random(count),  # an incident that touches a share of customers takes the lowest lots
    }
    people["tenure"] = rng.exponential(1 / monthly_hazard(people))
    return people


def monthly_hazard(people: Columns, upheaval: float = 0.0) -> NDArray[np.float64]:
    """The rate of cancelling without an offer. `upheaval`, from 0 to 1, moves it to other causes."""
    usual = -1.25 * people["engagement"] - 0.55 * people["mood"] + 0.4 * (people["payment_failures"] - 0.2)
    other = 0.5 * people["engagement"] + 1.1 * (people["devices"] - 2.2) - 0.55 * people["mood"]
    log_hazard = (
        -3.6
        + (1 - upheaval) * usual
        + upheaval * other
        + 1.8 * upheaval * (1 - upheaval)  # keeps the overall rate about where it was
        + 0.2 * people["support_tickets"]
        + 0.3 * (people["plan"] == "basic")
        - 0.4 * people["autopay"]
    )
    # A partner's bundle ends for the partner's reasons, which no feature shows.
    own = np.where(people["channel"] == "partner", 0.06, np.exp(log_hazard))
    return np.asarray(_LEAST_HAZARD + np.minimum(own, 1.5))


def observe(rng: np.random.Generator, people: Columns) -> Columns:
    """This week's features."""
    count = len(people["lot"])
    activity = people["engagement"] + 0.2 * rng.standard_normal(count)
    hours = np.where(activity < -1.15, 0.0, np.exp(2.6 + 0.75 * activity))
    satisfaction = np.clip(6.8 + 1.4 * people["mood"] + 0.3 * rng.standard_normal(count), 0, 10)
    answered = people["lot"] * 1000 % 1 < 0.85
    return {
        "plan": people["plan"],
        "region": people["region"],
        "channel": people["channel"],
        "tenure_months": np.minimum(people["tenure"], _LONGEST_TENURE).astype(np.int64),
        "hours_watched": hours.round(1),
        "logins": np.exp(2.3 + 0.6 * activity + 0.1 * rng.standard_normal(count)).astype(np.int64),
        "data_gb": np.exp(3.0 + 0.7 * activity + 0.25 * rng.standard_normal(count)).round(2),
        "devices": people["devices"],
        "support_tickets": people["support_tickets"],
        "payment_failures": people["payment_failures"],
        "satisfaction": np.where(answered, satisfaction.round(2), np.nan),
        "autopay": people["autopay"],
    }


def fit_scorer(features: Columns, outcome: NDArray[np.float64]) -> Scorer:
    """A logistic regression, then a bent line through its log-odds that calibrates both tails."""
    terms = _terms(features)
    weights = _logistic(terms, outcome)
    knots = np.quantile(weights @ terms, [0.3, 0.7, 0.95])

    def bent(log_odds: NDArray[np.float64]) -> NDArray[np.float64]:
        return np.vstack([np.ones_like(log_odds), log_odds, np.maximum(log_odds - knots[:, None], 0)])

    calibration = _logistic(bent(weights @ terms), outcome)
    return lambda live: np.asarray(expit(calibration @ bent(weights @ _terms(live))))


def _terms(features: Columns) -> NDArray[np.float64]:
    own = features["channel"] != "partner"
    terms = [
        own,
        np.log1p(np.nan_to_num(features["hours_watched"])),
        features["hours_watched"] == 0,
        np.log1p(features["logins"]),
        np.log1p(features["tenure_months"]),
        np.nan_to_num(features["satisfaction"], nan=6.8),
        features["devices"],
        features["support_tickets"],
        features["payment_failures"],
        features["autopay"],
        features["plan"] == "basic",
    ]
    return np.vstack([np.ones(len(own)), *(own * term for term in terms)])


def _logistic(terms: NDArray[np.float64], outcome: NDArray[np.float64]) -> NDArray[np.float64]:
    weights = np.zeros(len(terms))
    for _ in range(8):
        fitted = expit(weights @ terms)
        curvature = (terms * fitted * (1 - fitted)) @ terms.T + 1e-3 * np.eye(len(terms))
        weights += np.linalg.solve(curvature, terms @ (outcome - fitted))
    return weights
