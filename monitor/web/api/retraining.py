"""Retraining requests, comparisons and champions."""

from datetime import date
from typing import Annotated, Any

from fastapi import APIRouter, Query
from pydantic import Field
from pydantic.json_schema import GenerateJsonSchema

from monitor.operations import retraining
from monitor.results.retraining import ChampionStatus, Comparison, Request, RequestState
from monitor.web.access import Admin, Job, Reader
from monitor.web.api.bodies import Body, Explained, Id, Text

router = APIRouter(tags=["retraining"])

_REQUESTS = "/retraining-requests"
_Holder = Annotated[Text | None, Field(description="If given, it is refused once another worker has claimed.")]


class Opening(Explained):
    model: Text


class Renewal(Body):
    worker: Text


class Claim(Renewal):
    model: Text


class Submission(Body):
    version: Text
    trained_through: date = Field(description="The last day of the challenger's training data.")
    threshold: float | None = Field(default=None, description="The challenger's own; by default the configured one.")
    worker: _Holder = None


class Failure(Explained):
    worker: _Holder = None


class Promotion(Explained):
    force: bool = Field(default=False, description="Promote although it has not passed. Needs `reason`.")
    version: Text


@router.get(_REQUESTS)
def list_requests(session: Reader, model: str | None = None, state: RequestState | None = None) -> list[Request]:
    """Oldest first."""
    return retraining.list_requests(session, model, state)


@router.post(_REQUESTS)
def open_request(session: Admin, body: Opening) -> Request:
    """Opens a request whatever the cooldown, or joins the live one."""
    return retraining.request(session, body.model, body.reason)


@router.get(f"{_REQUESTS}/schema")
def request_schema(session: Reader) -> dict[str, Any]:
    """The JSON Schema of a request: what these routes answer, and the `data` of `retraining.requested`."""
    return {"$schema": GenerateJsonSchema.schema_dialect, **Request.model_json_schema(mode="serialization")}


@router.post(f"{_REQUESTS}/claim")
def claim(session: Job, body: Claim) -> Request | None:
    """Leases the model's open request, or answers null. The same worker gets the same one again."""
    return retraining.claim(session, body.model, body.worker)


@router.get(f"{_REQUESTS}/{{id}}")
def show_request(session: Reader, id: Id) -> Request:
    return retraining.show(session, id)


@router.post(f"{_REQUESTS}/{{id}}/renew")
def renew(session: Job, id: Id, body: Renewal) -> Request:
    """Extends the lease. 409 means that the worker should stop."""
    return retraining.renew(session, id, body.worker)


@router.post(f"{_REQUESTS}/{{id}}/submit")
def submit(session: Job, id: Id, body: Submission) -> Request:
    """Names the challenger, which should then score in shadow. Safe to repeat."""
    return retraining.submit(session, id, body.version, body.trained_through, body.threshold, body.worker)


@router.post(f"{_REQUESTS}/{{id}}/fail")
def fail(session: Job, id: Id, body: Failure | None = None) -> Request:
    """Says that no challenger could be trained. The cooldown follows."""
    body = body or Failure()
    return retraining.fail(session, id, body.reason, body.worker)


@router.post(f"{_REQUESTS}/{{id}}/cancel")
def cancel(session: Admin, id: Id, body: Explained | None = None) -> Request:
    return retraining.cancel(session, id, body.reason if body else None)


@router.get("/models/{model}/compare")
def compare(session: Reader, model: str, challenger: Annotated[Text, Query()]) -> Comparison:
    """Reads only, so it may be polled."""
    return retraining.compare(session, model, challenger)


@router.get("/models/{model}/champion")
def champion(session: Reader, model: str) -> ChampionStatus:
    """The version and threshold that the scoring job should use."""
    return retraining.champion_status(session, model)


@router.post("/models/{model}/promote")
def promote(session: Admin, model: str, body: Promotion) -> ChampionStatus:
    """409 if the challenger has not passed, unless it is forced. Safe to repeat."""
    return retraining.promote(session, model, body.version, body.force, body.reason)


@router.post("/models/{model}/rollback")
def rollback(session: Admin, model: str, body: Explained | None = None) -> ChampionStatus:
    """Each call goes one champion further back."""
    return retraining.rollback(session, model, body.reason if body else None)
