"""From a contrast between the arms to the figures that users see, money included."""

from dataclasses import dataclass

from monitor.config.datasets import Goal
from monitor.results.base import Estimate
from monitor.results.holdout import Effect
from monitor.results.run import DecisionValues
from monitor.stats.contrast import Contrast, adjusted_gap, raw_gap, save_rate
from monitor.stats.intervals import scaled


@dataclass(frozen=True)
class Programme:
    goal: Goal
    decision: DecisionValues
    rounds: float | None = None  # offers made in a run's window, for each one that the run itself made
    targeted: bool = False  # whether it is known who was flagged

    def effect(self, contrast: Contrast) -> Effect:
        rows, totals = contrast.rows[:, 0], contrast.totals[:, 0]
        adjusted = adjusted_gap(contrast, self.goal)
        return Effect(
            holdout_rows=rows[0],
            treatment_rows=rows[1],
            holdout_rate=totals[0] / rows[0] if rows[0] else None,
            treatment_rate=totals[1] / rows[1] if rows[1] else None,
            gap=raw_gap(contrast, self.goal),
            adjusted_gap=adjusted,
            save_rate=save_rate(contrast.flagged, self.goal) if self.targeted else None,
            net_value=adjusted and self._net_value(contrast, adjusted),
        )

    def profit_errors(self, contrast: Contrast) -> float:
        """Net value in standard errors; without prices, the adjusted gap. Zero where that cannot be told."""
        if (error := contrast.overall.cautious_error()) is None:
            return 0.0
        gap = float(contrast.overall.gap(self.goal)[0])
        net = self._net_value(contrast, Estimate(value=gap, low=gap - error, high=gap + error))
        return net.value / (net.high - net.value) if net and net.high is not None else gap / error

    def _net_value(self, contrast: Contrast, gap: Estimate) -> Estimate | None:
        value, cost = self.decision.value_saved, self.decision.offer_cost
        if value is None or cost is None or (cost and self.rounds is None):
            return None
        spent = cost * contrast.offers * (self.rounds or 0)
        return scaled(gap, contrast.rows[1, 0] * value / contrast.runs, -spent / contrast.runs)
