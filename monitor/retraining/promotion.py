"""Changing the champion on a person's or a job's word."""

from monitor.errors import ConflictError, InputError
from monitor.results.retraining import Succession
from monitor.retraining import champion, lifecycle, verdict
from monitor.retraining.change import Change
from monitor.retraining.review import record_verdict
from monitor.store import champions, requests


def promote(change: Change, version: str, force: bool, reason: str | None) -> None:
    """Promoting the champion changes nothing, so that a job can retry."""
    tx, model = change.tx, change.model
    if force and not reason:
        raise InputError("A forced promotion needs a reason for the audit log. Add --reason TEXT.")
    term = champion.current(tx, model.name)
    if term is None:
        raise ConflictError(f"{model.name} has no champion to replace yet. Run `scorewatch process` first.")
    if version and term.version == version:
        return
    comparison = verdict.compare(tx, change.settings, model, version)
    passed = comparison.verdict == "promote"
    if not (passed or force):
        raise ConflictError(
            f"{version} has not passed: the verdict is {comparison.verdict}. {comparison.summary} "
            "To promote it all the same, add --force and --reason TEXT."
        )
    if passed and (request := requests.live(tx, model.name)) and request.version == version:
        record_verdict(change, request, comparison)
    _replace(change, version, "promoted" if passed else "forced", reason or comparison.summary)


def roll_back(change: Change, reason: str | None) -> None:
    version = champion.predecessor(champions.history(change.tx, change.model.name))
    if version is None:
        raise ConflictError(f"{change.model.name} has no earlier champion to go back to.")
    _replace(change, version, "rolled-back", reason)


def _replace(change: Change, version: str, how: Succession, reason: str | None) -> None:
    if request := requests.live(change.tx, change.model.name):
        if how != "rolled-back":
            request.version = request.version or version  # it answers the request, though nobody submitted it
        lifecycle.close_for(change, request, version)
    champion.begin_term(change, version, how, reason)
    champion.announce(change)
