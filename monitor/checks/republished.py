"""Scores that were published before, as against a model whose inputs rarely change."""

import math

import numpy as np

from monitor.checks.drift import Earlier
from monitor.config.model import Model
from monitor.results.gate import Break, KeptScores
from monitor.stats.summary import Summary
from monitor.words import percent

_SIGNATURE = "republished"
_LOOK_BACK = 8  # runs, so that last week's is among those of a daily model
_LEAST_RECURRING = 30
_LEAST_CHANGES = 14  # that were to be expected; none at all is then a chance of one in a million


def kept_scores(summary: Summary, earlier: Earlier) -> KeptScores | None:
    """Since the last usable run."""
    usable = next((run for run in reversed(earlier) if run.verdict.gate != "block"), None)
    return _overlap(summary, usable.summary) if usable else None


def find_republished(model: Model, summary: Summary, earlier: Earlier) -> Break | None:
    usable = [run for run in earlier if run.verdict.gate != "block"]
    honest = [
        run.verdict.kept_scores
        for run in usable
        if run.verdict.kept_scores and all(each.signature != _SIGNATURE for each in run.verdict.breaks)
    ]
    for run in reversed(usable[-_LOOK_BACK:] if model.score_columns else []):
        found = _overlap(summary, run.summary)
        if not found or found.recurring < _LEAST_RECURRING:
            continue
        if _is_stale(found, honest) or (_is_copy(model, summary, run.summary, found) and _changes(summary, honest)):
            return Break(
                signature=_SIGNATURE,
                summary=f"The scores of run {run.run} seem to have been published again: "
                f"{percent(found.kept / found.recurring)} of recurring customers have the very same score.",
                column=model.score_columns[0],
                blocks=False,
            )
    return None


def _is_stale(found: KeptScores, honest: list[KeptScores]) -> bool:
    """Hardly any recurring customer has a new score, where even the quietest run gave one to many."""
    usual = max((each.kept / each.recurring for each in honest if each.recurring >= _LEAST_RECURRING), default=1)
    expected = (1 - usual) * found.recurring
    return expected >= _LEAST_CHANGES and found.recurring - found.kept <= expected / 50


def _changes(summary: Summary, honest: list[KeptScores]) -> bool:
    """Whether a run of this model can be expected to differ from the one before, in a score or a customer."""
    return (1 - max((each.kept / each.sampled for each in honest), default=0)) * summary.rows >= _LEAST_CHANGES


def _overlap(now: Summary, before: Summary) -> KeptScores | None:
    if now.id_sketch is None or now.score_sketch is None or before.id_sketch is None or before.score_sketch is None:
        return None
    _, here, there = np.intersect1d(now.id_sketch, before.id_sketch, assume_unique=True, return_indices=True)
    kept = int(np.count_nonzero(now.score_sketch[here] == before.score_sketch[there]))
    return KeptScores(sampled=len(now.id_sketch), recurring=len(here), kept=kept) if len(now.id_sketch) else None


def _is_copy(model: Model, now: Summary, before: Summary, found: KeptScores) -> bool:
    """The same in the sample, and the same mean over all rows."""
    own, other = (each.columns.get(model.score_columns[0]) for each in (now, before))
    if found.kept < found.sampled or not (own and other) or own.mean is None or other.mean is None:
        return False
    return own.rows == other.rows and math.isclose(own.mean, other.mean, rel_tol=1e-10)
