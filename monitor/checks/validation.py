"""Finds what is broken in a run, and sets aside what a person has accepted."""

from collections.abc import Iterator

from monitor.checks.column import Column
from monitor.checks.drift import Earlier
from monitor.checks.history import Seen
from monitor.checks.republished import find_republished, kept_scores
from monitor.checks.signatures import find_break, find_improbable_scores, is_unmended
from monitor.checks.volume import expect_headcount, find_lost_rows
from monitor.config.model import ColumnRules, Model
from monitor.results.findings import Finding
from monitor.results.gate import Acceptance, Break, GateVerdict
from monitor.stats.drift import psi, psi_p
from monitor.stats.summary import ColumnSummary, Profile, Summary
from monitor.words import count, listed, percent

_MOST_EVIDENCE = 10
_ENOUGH_ROWS = 200  # for a run to be the yardstick of a much larger one


def validate(
    model: Model,
    profile: Profile | None,
    current: Seen[Summary],
    earlier: Earlier,
    acceptances: list[Acceptance],
    gamed: list[str],
) -> GateVerdict:
    """The part of the verdict that concerns `bad-data`.

    `gamed` are columns that moved in the treated arm alone, which no change of unit would do.
    """
    summary = current.summary
    previous = earlier[-1].verdict if earlier else GateVerdict(gate="pass", rows=0)
    # An accepted change matters for as long as its column drifts; an accepted fault, for good.
    accepted = [each for each in previous.accepted if each.share is not None or each.column in previous.unsettled]
    verdict = GateVerdict(gate="pass", rows=summary.rows, accepted=accepted)
    if summary.rows:
        verdict.headcount = expect_headcount(current, earlier)
        verdict.kept_scores = kept_scores(summary, earlier)
        found = [
            *_id_faults(model, summary),
            *(_column_faults(model, profile, summary, earlier) if profile else [_no_reference()]),
            find_lost_rows(summary, verdict.headcount, earlier),
            find_republished(model, summary, earlier),
        ]
        accepted_now = {each.column for each in acceptances if each.run == current.run}
        began = {(each.column, each.signature): each.since for each in previous.breaks}
        for fault in filter(None, found):
            if fault.signature == "unit-change" and fault.column in gamed:
                continue
            if None in accepted_now or fault.column in accepted_now:
                verdict.accepted.append(fault.model_copy(update={"since": current.run}))
            elif not any(_covers(each, fault, summary.rows) for each in previous.accepted):
                since = began.get((fault.column, fault.signature), current.run)
                verdict.breaks.append(fault.model_copy(update={"since": since}))
    else:
        verdict.breaks = [Break(signature="empty", summary="The run has no rows.", since=current.run)]

    if verdict.breaks:
        verdict.breaks.sort(key=lambda each: not each.blocks)
        verdict.gate = "block" if verdict.breaks[0].blocks else "warn"
        verdict.findings.append(_finding(verdict.breaks))
    else:
        verdict.cleared.append("bad-data")
    return verdict


def _covers(accepted: Break, fault: Break, rows: int) -> bool:
    """A fault that needs no yardstick shows in every run. Other changes are covered by becoming the yardstick."""
    if accepted.share is None or fault.share is None:
        return False
    same = (accepted.column, accepted.signature) == (fault.column, fault.signature)
    return same and fault.share <= 2 * accepted.share + 10 / rows


def _finding(breaks: list[Break]) -> Finding:
    first, *rest = breaks
    columns = list(dict.fromkeys(each.column for each in breaks if each.column))
    more = f" {count(len(rest), 'more check')} failed." if rest else ""
    return Finding(
        kind="bad-data",
        severity="critical" if first.blocks else "warning",
        summary=first.summary + more,
        columns=columns,
        evidence=[each.summary for each in rest[:_MOST_EVIDENCE]],
        signature=first.signature,
        since=first.since,
    )


def _no_reference() -> Break:
    summary = "This version has no rows in the reference, so its columns cannot be checked. Add them to the reference."
    return Break(signature="no-reference", summary=summary, blocks=False, share=1.0)


def _id_faults(model: Model, summary: Summary) -> Iterator[Break]:
    for signature, rows, fault in [
        ("null-ids", summary.null_ids, "is missing"),
        ("repeated-ids", summary.repeated_ids, "repeats that of another row"),
    ]:
        if rows:
            text = f"{model.id} {fault} in {_some_rows(rows, summary.rows)}."
            yield Break(signature=signature, summary=text, column=model.id, share=rows / summary.rows)


def _column_faults(model: Model, profile: Profile, summary: Summary, earlier: Earlier) -> Iterator[Break | None]:
    """Features before scores, since a broken feature is the likelier cause."""
    for name in summary.absent:
        yield Break(signature="absent", summary=f"The run has no column {name}.", column=name, share=1.0)
    for name, reason in summary.failed.items():
        text = f"{name} cannot be read as in the reference: {reason.rstrip('.')}."
        yield Break(signature="type-change", summary=text, column=name, share=1.0)

    large = [run for run in earlier if run.summary.rows >= min(_ENOUGH_ROWS, summary.rows / 2)]
    open_breaks = [{each.column: each for each in run.verdict.breaks if each.share is None} for run in large]
    scores = model.score_columns
    for name, now in sorted(summary.columns.items(), key=lambda item: item[0] in scores):
        usable = [
            (f"run {run.run}", run.summary.columns[name])
            for run, broken in zip(large, open_breaks, strict=True)
            if name in run.summary.columns and name not in broken
        ]
        profiled = profile.columns.get(name)
        column = Column(
            name=name,
            now=now,
            profiled=profiled,
            known=[("the reference", profiled.reference), *usable] if profiled else usable,
            is_score=name in scores,
            is_regression=model.task == "regression",
            seasonal=name in model.drift.seasonal,
            max_missing=model.columns[name].max_missing if name in model.columns else None,
        )
        yield find_improbable_scores(column)
        if name in model.columns:
            yield from _rule_faults(name, now, model.columns[name])
        found = find_break(column)
        before = open_breaks[-1].get(name) if large else None
        if not found and before and is_unmended(column, large[-1].summary.columns.get(name)):
            found = before
        if found and found.signature == "constant" and not found.blocks and _mix_moved(model, name, summary, large):
            found = None
        yield found


def _mix_moved(model: Model, name: str, summary: Summary, earlier: Earlier) -> bool:
    """Whether other features moved too. A column's rare values may then have gone with the people who had them."""
    return any(
        psi(before.bins, now.bins) >= model.thresholds(other).psi_major and psi_p(before.bins, now.bins) < 1e-6
        for run in earlier[-1:]
        for other, now in summary.columns.items()
        if other != name and other not in model.score_columns and (before := run.summary.columns.get(other))
    )


def _rule_faults(name: str, column: ColumnSummary, rules: ColumnRules) -> Iterator[Break]:
    breaches = dict(column.breaches)
    if rules.max_missing is not None and column.missing / column.rows > rules.max_missing:
        breaches["max_missing"] = column.missing
    for rule, rows in breaches.items():
        if rows:
            text = f"{name} {_breach(rule, column, rules)} in {_some_rows(rows, column.rows)}."
            yield Break(signature=f"rule-{rule.replace('_', '-')}", summary=text, column=name, share=rows / column.rows)


def _breach(rule: str, column: ColumnSummary, rules: ColumnRules) -> str:
    match rule:
        case "min":
            return f"is below its `min` of {rules.min:g}{_as_far_as(column.minimum)}"
        case "max":
            return f"is above its `max` of {rules.max:g}{_as_far_as(column.maximum)}"
        case "max_missing":
            return f"may be missing in {percent(rules.max_missing or 0)} of rows (`max_missing`), but is missing"
    return f"is not one of its `allowed` values ({listed([str(value) for value in rules.allowed or []], 5)})"


def _as_far_as(value: float | None) -> str:
    return "" if value is None else f", as far as {value:g},"


def _some_rows(rows: int, total: int) -> str:
    return f"{count(rows, 'row')} ({percent(rows / total)})"
