"""Scores that were published before, as against a model whose inputs rarely change."""

import numpy as np

from monitor.checks.drift import Earlier
from monitor.config.model import Model
from monitor.results.drift import Break
from monitor.stats.summary import Summary
from monitor.words import percent

_LOOK_BACK = 8  # runs, so that last week's is among those of a daily model
_LEAST_RECURRING = 30
_LEAST_CHANGES = 14  # that were to be expected; none at all is then a chance of one in a million


def kept_scores(summary: Summary, earlier: Earlier) -> float | None:
    usable = next((run for run in reversed(earlier) if run.verdict.gate != "block"), None)
    recurring, kept = _overlap(summary, usable.summary) if usable else (0, 0)
    return kept / recurring if recurring >= _LEAST_RECURRING else None


def find_republished(model: Model, summary: Summary, earlier: Earlier) -> Break | None:
    usable = [run for run in earlier if run.verdict.gate != "block"]
    usual = max(
        (
            run.verdict.kept_scores
            for run in usable
            if run.verdict.kept_scores is not None
            and all(each.signature != "republished" for each in run.verdict.breaks)
        ),
        default=None,
    )
    for run in reversed(usable[-_LOOK_BACK:] if model.score_columns else []):
        recurring, kept = _overlap(summary, run.summary)
        if recurring < _LEAST_RECURRING or kept < 0.98 * recurring:
            continue
        copied = kept == recurring and _same_scores(model, summary, run.summary)
        if usual is None:
            stale = copied
        else:
            expected = (1 - usual) * (summary.rows if copied else recurring)
            stale = expected >= _LEAST_CHANGES and recurring - kept <= expected / 50
        if stale:
            rule = "" if usual is None else f"; usually at most {percent(usual)} do"
            return Break(
                signature="republished",
                summary=f"The scores of run {run.run} seem to have been published again: "
                f"{percent(kept / recurring)} of recurring customers have the very same score{rule}.",
                column=model.score_columns[0],
                blocks=False,
            )
    return None


def _overlap(now: Summary, before: Summary) -> tuple[int, int]:
    """In the sample of ids: how many recur, and how many of those kept their score."""
    if now.id_sketch is None or now.score_sketch is None or before.id_sketch is None or before.score_sketch is None:
        return 0, 0
    _, here, there = np.intersect1d(now.id_sketch, before.id_sketch, assume_unique=True, return_indices=True)
    return len(here), int(np.count_nonzero(now.score_sketch[here] == before.score_sketch[there]))


def _same_scores(model: Model, now: Summary, before: Summary) -> bool:
    """Over all rows, not only the sample."""
    name = model.score_columns[0]
    own, other = now.columns.get(name), before.columns.get(name)
    if not (own and other) or own.mean is None or other.mean is None:
        return False
    return own.rows == other.rows and bool(np.isclose(own.mean, other.mean, rtol=1e-12, atol=0))
