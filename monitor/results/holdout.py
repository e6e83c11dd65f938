"""Whether acting on the scores pays, against the permanent holdout."""

from monitor.results.base import Estimate, Record
from monitor.results.findings import Judgement


class Effect(Record):
    """The difference between two arms. Positive means that the programme helps."""

    holdout_rows: int
    treatment_rows: int
    holdout_rate: float | None = None
    treatment_rate: float | None = None
    gap: Estimate | None = None
    adjusted_gap: Estimate | None = None
    save_rate: Estimate | None = None
    net_value: Estimate | None = None  # of one window; over several runs, of an average one


class PooledEffect(Effect):
    first_run: str
    last_run: str
    runs: int


class BandEffect(Effect):
    score_from: float | None
    score_to: float | None


class Power(Record):
    """What this holdout can detect in the recent runs, four times in five."""

    smallest_gap: float
    smaller_gap: float
    share_needed: float | None  # to detect `smaller_gap`; null if no share would do


class HoldoutResult(Effect):
    pooled: PooledEffect | None = None  # all usable runs so far
    recent: PooledEffect | None = None
    early: PooledEffect | None = None  # the programme's first runs
    bands: list[BandEffect] = []  # over all usable runs, the lowest scores first
    pooled_segments: dict[str, dict[str, Effect]] = {}  # over all usable runs
    offers: int | None = None  # made in this run's window, by it and by later runs
    arms: dict[str, Effect] = {}  # each treatment arm against the holdout, where there are several
    guardrails: dict[str, Effect] = {}
    power: Power | None = None


class HoldoutVerdict(Judgement):
    holdout: HoldoutResult | None = None
    segments: dict[str, dict[str, Effect]] = {}
    interrupted: bool = False  # offers were cut back or paused in the window, so it says nothing of their effect


class ArmsVerdict(Judgement):
    """The checks of the holdout itself, made before any actuals are in."""

    broken: bool = False  # results are withheld for every window that holds this run
    share: float | None = None
    switched: int | None = None  # customers who entered or left the holdout since they were last scored
    treated_members: int | None = None
