"""What the job, or the person who maintains it, should know before training."""

from monitor.config.model import Model
from monitor.config.settings import Settings
from monitor.results.retraining import Request
from monitor.words import count, listed

_BY_KIND = {
    "holdout-gap-shrinking": (
        "The offers have stopped working, and a better risk model will not mend that. Consider uplift modelling: "
        "use the holdout to learn whose outcome the offer changes, and target them."
    ),
    "feedback-loop": (
        "Customers are learning to look risky in order to get offers. Add past offers as a feature, "
        "and put a cap on how often one customer gets an offer."
    ),
    "performance-drop": (
        "The relation between the features and the outcome has changed. Rows from before the window teach the old one."
    ),
    "performance-at-risk": (
        "The mix has moved to customers whom the model ranks badly. Look for features that tell them apart."
    ),
}
_TREATED = (
    "The outcomes of treated rows were changed by the offer: a model trained on them as they are learns that risky "
    "customers stay. Train on holdout and untreated rows, or add the treatment as a feature and score without it."
)


def advice_for(settings: Settings, model: Model, request: Request) -> list[str]:
    advice = [] if request.ready else [_wait(settings, request)]
    for reason in request.reasons:
        if reason.kind in _BY_KIND:
            advice.append(_BY_KIND[reason.kind])
        elif reason.kind == "feature-drift" and reason.since:
            advice.append(
                f"The values of {listed(reason.columns) or 'some features'} have changed. "
                f"Train on data since the change, in run {reason.since}."
            )
    if model.holdout:
        advice.append(_TREATED)
    if request.excluded_runs:
        advice.append(
            f"Leave out {count(len(request.excluded_runs), 'run')} whose data or labels cannot be trusted: "
            f"{listed(request.excluded_runs)}."
        )
    if not model.actuals:
        advice.append("No `actuals` are configured, so the window has no end and a challenger cannot be judged.")
    if not model.predictions.version:
        advice.append("Add `version` to the model's predictions, so that a challenger can score in shadow.")
    return advice


def _wait(settings: Settings, request: Request) -> str:
    start = request.training_window.start
    short = f"Too few labels have matured{f' since {start}' if start else ''} to train on."
    if request.ready_at is None:
        return f"{short} The runs so far do not show when there will be enough."
    return f"{short} There should be enough on {settings.day_of(request.ready_at)}."
