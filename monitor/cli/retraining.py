"""Commands for retraining requests, challengers and champions."""

from datetime import datetime
from typing import TYPE_CHECKING, Annotated

import typer

from monitor.cli.common import Config, Json, ModelName, emit, group, open_session, print_table, say
from monitor.words import number, percent

if TYPE_CHECKING:
    from monitor.results.retraining import ChampionStatus, Comparison, Request, Shadow

app = group("")
retrain = group("List, open, claim and answer retraining requests.")
app.add_typer(retrain, name="retrain")

RequestId = Annotated[int, typer.Argument(metavar="ID", help="As `scorewatch retrain list` shows it.")]
Why = Annotated[str | None, typer.Option("--reason", metavar="TEXT", help="Kept in the audit log.")]
Worker = Annotated[str, typer.Option("--worker", metavar="NAME", help="A name that no other running job has.")]
Holder = Annotated[
    str | None, typer.Option("--worker", metavar="NAME", help="Refuse if another worker has claimed it since.")
]


@retrain.command("list")
def list_requests(
    model: Annotated[str | None, typer.Option("--model", metavar="MODEL", help="Only this model's.")] = None,
    as_json: Json = False,
    config: Config = None,
) -> None:
    """List all requests, oldest first.

    Example: scorewatch retrain list --model churn
    """
    from monitor.operations import retraining

    with open_session(config) as session:
        emit(retraining.list_requests(session, model), as_json, _print_requests)


@retrain.command()
def show(request_id: RequestId, as_json: Json = False, config: Config = None) -> None:
    """Show one request: why, what to train on, and the criteria.

    Example: scorewatch retrain show 1
    """
    from monitor.operations import retraining

    with open_session(config) as session:
        emit(retraining.show(session, request_id), as_json, _print_request)


@retrain.command()
def request(model: ModelName, reason: Why = None, as_json: Json = False, config: Config = None) -> None:
    """Open a request by hand, or join the live one.

    Example: scorewatch retrain request churn --reason "New usage features"
    """
    from monitor.operations import retraining

    with open_session(config, deliver=True) as session:
        emit(retraining.request(session, model, reason), as_json, _print_request)


@retrain.command()
def claim(model: ModelName, worker: Worker, as_json: Json = False, config: Config = None) -> None:
    """Lease the model's open request, or print null. The same worker gets the same request again.

    Example: scorewatch retrain claim churn --worker trainer-1 --json
    """
    from monitor.operations import retraining

    with open_session(config) as session:
        claimed = retraining.claim(session, model, worker)
        emit(claimed, as_json, lambda found: _print_request(found) if found else say("null"))


@retrain.command()
def renew(request_id: RequestId, worker: Worker, as_json: Json = False, config: Config = None) -> None:
    """Extend a claim's lease.

    Example: scorewatch retrain renew 1 --worker trainer-1
    """
    from monitor.operations import retraining

    with open_session(config) as session:
        emit(retraining.renew(session, request_id, worker), as_json, _print_state)


@retrain.command()
def submit(
    request_id: RequestId,
    version: Annotated[str, typer.Option(metavar="V", help="The challenger, as the version column names it.")],
    trained_through: Annotated[
        datetime, typer.Option(formats=["%Y-%m-%d"], metavar="DATE", help="The last day of its training data.")
    ],
    threshold: Annotated[float | None, typer.Option(metavar="T", help="Its own decision threshold.")] = None,
    worker: Holder = None,
    as_json: Json = False,
    config: Config = None,
) -> None:
    """Answer a request with a challenger, which then scores in shadow.

    Example: scorewatch retrain submit 1 --version v2 --trained-through 2026-03-01
    """
    from monitor.operations import retraining

    with open_session(config, deliver=True) as session:
        submitted = retraining.submit(session, request_id, version, trained_through.date(), threshold, worker)
        emit(submitted, as_json, _print_state)


@retrain.command()
def fail(
    request_id: RequestId, reason: Why = None, worker: Holder = None, as_json: Json = False, config: Config = None
) -> None:
    """Say that no challenger could be trained. The cooldown follows.

    Example: scorewatch retrain fail 1 --reason "Out of memory"
    """
    from monitor.operations import retraining

    with open_session(config, deliver=True) as session:
        emit(retraining.fail(session, request_id, reason, worker), as_json, _print_state)


@retrain.command()
def cancel(request_id: RequestId, reason: Why = None, as_json: Json = False, config: Config = None) -> None:
    """Withdraw a request. The cooldown follows.

    Example: scorewatch retrain cancel 1 --reason "The model is being retired"
    """
    from monitor.operations import retraining

    with open_session(config, deliver=True) as session:
        emit(retraining.cancel(session, request_id, reason), as_json, _print_state)


@app.command()
def compare(
    model: ModelName,
    challenger: Annotated[str, typer.Option(metavar="V", help="A version that scores beside the champion.")],
    as_json: Json = False,
    config: Config = None,
) -> None:
    """Show whether a challenger has beaten the champion.

    Example: scorewatch compare churn --challenger v2
    """
    from monitor.operations import retraining

    with open_session(config) as session:
        emit(retraining.compare(session, model, challenger), as_json, _print_comparison)


@app.command()
def champion(model: ModelName, as_json: Json = False, config: Config = None) -> None:
    """Show the version and threshold that the scoring job should use.

    Example: scorewatch champion churn --json
    """
    from monitor.operations import retraining

    with open_session(config) as session:
        emit(retraining.champion_status(session, model), as_json, _print_champion)


@app.command()
def promote(
    model: ModelName,
    version: Annotated[str, typer.Argument(metavar="V", help="The challenger.")],
    force: Annotated[bool, typer.Option("--force", help="Even if it has not passed. Needs --reason.")] = False,
    reason: Why = None,
    as_json: Json = False,
    config: Config = None,
) -> None:
    """Make a challenger that has passed the champion.

    Example: scorewatch promote churn v2
    """
    from monitor.operations import retraining

    with open_session(config, deliver=True) as session:
        emit(retraining.promote(session, model, version, force, reason), as_json, _print_champion)


@app.command()
def rollback(model: ModelName, reason: Why = None, as_json: Json = False, config: Config = None) -> None:
    """Go back to the champion before this one.

    Example: scorewatch rollback churn --reason "v2 times out"
    """
    from monitor.operations import retraining

    with open_session(config, deliver=True) as session:
        emit(retraining.rollback(session, model, reason), as_json, _print_champion)


def _print_requests(requests: "list[Request]") -> None:
    if not requests:
        return say("There are no retraining requests.")
    rows = (
        (
            each.id,
            each.model,
            each.state,
            each.opened_at.date(),
            ", ".join(reason.kind for reason in each.reasons),
            each.worker,
            each.version,
        )
        for each in requests
    )
    return print_table(["ID", "Model", "State", "Opened", "Reasons", "Worker", "Challenger"], rows)


def _print_state(request: "Request") -> None:
    say(f"Request {request.id} to retrain {request.model}: {request.state}. {request.outcome or ''}".strip())
    if request.lease_expires_at:
        say(f"Claimed by {request.worker} until {request.lease_expires_at:%Y-%m-%d %H:%M} UTC.")
    if request.version:
        say(f"Challenger: {request.version}, trained through {request.trained_through}.")


def _print_request(request: "Request") -> None:
    _print_state(request)
    say("\nWhy:")
    for reason in request.reasons:
        say(f"  {reason.kind}: {reason.summary}")
    window, criteria = request.training_window, request.criteria
    end = f"to {window.end}" if window.end else "on; none has matured labels yet"
    say(f"\nTrain on: runs from {window.start or 'the first'} {end}")
    say(f"Drifted features: {', '.join(request.features) or 'none'}")
    say(f"To pass: a gain in {criteria.metric} above {number(criteria.min_gain)}, and nothing else clearly worse")
    if request.advice:
        say("\n  ".join(["\nAdvice:", *request.advice]))
    if request.comparison:
        say(f"\nVerdict: {request.comparison.verdict}. {request.comparison.summary}")


def _print_comparison(comparison: "Comparison") -> None:
    say(f"{comparison.challenger} against {comparison.champion or 'the champion'}: {comparison.verdict}")
    say(f"{comparison.summary}\n")
    if comparison.rows:
        results = {True: "pass", False: "fail", None: "open"}
        criteria = ((each.name, results[each.passed], each.detail) for each in comparison.criteria)
        print_table(["Criterion", "Result", "Detail"], criteria)
        say(f"\nOver all {comparison.rows:,} paired rows so far, with 95% intervals:")
        old, new = comparison.champion_metrics, comparison.challenger_metrics
        metrics = (
            (name, *(None if x is None else number(x) for x in (old[name], new[name], each.value, each.low, each.high)))
            for name, each in comparison.differences.items()
            if each
        )
        print_table(["Metric", "Champion", "Challenger", "Difference", "Low", "High"], metrics)
        say()
    if comparison.shadow:
        _print_shadow(comparison.shadow)


def _print_shadow(shadow: "Shadow") -> None:
    say(f"In its newest run it scored {shadow.shared_rows:,} of the champion's {shadow.champion_rows:,} customers.")
    if shadow.rank_agreement is not None:
        say(f"Rank agreement: {number(shadow.rank_agreement)}")
    if shadow.flagged_overlap is not None:
        say(f"Overlap of the top {shadow.flagged:,}: {percent(shadow.flagged_overlap)}")
    if shadow.class_agreement is not None:
        say(f"Same predicted class: {percent(shadow.class_agreement)}")
    if (old := shadow.champion_scores) and (new := shadow.challenger_scores):
        sides = (("Champion", old), ("Challenger", new))
        rows = ((name, *map(number, (scores.mean, *scores.quantiles.values()))) for name, scores in sides)
        print_table(["Scores", "mean", *old.quantiles], rows)


def _print_champion(status: "ChampionStatus") -> None:
    if status.version:
        say(f"The champion of {status.model} is {status.version}.")
    else:
        say(f"No version of {status.model} is known: its predictions name none, or no run has been processed.")
    if status.threshold is not None:
        say(f"Threshold: {status.threshold}")
    if status.challenger:
        say(f"In shadow: {status.challenger}")
    if status.history and not status.has_reference:
        say("It has no reference, so its drift is not judged. Add its rows to the reference, under its version.")
    if len(status.history) > 1:
        say()
        terms = ((each.version, each.since.date(), each.how, each.actor, each.reason) for each in status.history)
        print_table(["Version", "Since", "How", "By", "Reason"], terms)
