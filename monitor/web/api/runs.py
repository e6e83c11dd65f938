"""Models, runs, the gate and reports."""

from datetime import date
from typing import Annotated

from fastapi import APIRouter, Query, Response
from fastapi.responses import HTMLResponse

from monitor.operations import gate, models, process, reports, runs
from monitor.results.audit import AuditEntry
from monitor.results.gate import Acceptance
from monitor.results.run import RunResult
from monitor.results.status import Feed, ModelStatus, Processed
from monitor.web.access import Admin, Job, Reader
from monitor.web.api.bodies import Body, Text

router = APIRouter(tags=["runs"])

_RUN = "/models/{model}/runs/{run:path}"  # a run's key may hold slashes


class Decision(Body):
    reason: Text
    column: Text | None = None


class Version(Body):
    version: Text | None = None


@router.get("/models")
def list_models(session: Reader) -> list[ModelStatus]:
    return models.overview(session)


@router.get("/models/{model}/runs", response_model=list[RunResult])
def list_runs(
    session: Reader,
    model: str,
    last: Annotated[int | None, Query(ge=1, le=10**6, description="Only the newest so many.")] = None,
    before: Annotated[str | None, Query(description="Only runs before this one, for paging back.")] = None,
) -> Response:
    """Oldest first."""
    return Response(runs.listed_json(session, model, last, before), media_type="application/json")


@router.post(f"{_RUN}/gate")
def gate_run(session: Job, model: str, run: str) -> RunResult:
    """Judges a finished run. The answer is 200 whatever the verdict: read `gate`."""
    return gate.gate(session, model, run)


@router.post(f"{_RUN}/accept")
def accept_change(session: Admin, model: str, run: str, body: Decision) -> RunResult:
    return gate.accept(session, model, run, body.reason, body.column)


@router.post(f"{_RUN}/revoke")
def revoke_acceptance(session: Admin, model: str, run: str, body: Decision) -> RunResult:
    return gate.revoke(session, model, run, body.reason, body.column)


@router.get(_RUN)
def show_run(session: Reader, model: str, run: str) -> RunResult:
    return runs.show(session, model, run)


@router.get("/models/{model}/acceptances")
def list_acceptances(session: Reader, model: str) -> list[Acceptance]:
    return runs.acceptances(session, model)


@router.post("/models/{model}/reprofile")
def reprofile(session: Admin, model: str, body: Version | None = None) -> AuditEntry:
    """Reads a version's reference again; by default the champion's."""
    return gate.reprofile(session, model, body.version if body else None)


@router.get("/models/{model}/report", response_class=HTMLResponse)
def report(session: Reader, model: str, week: date | None = None, run: str | None = None) -> str:
    """One run's report, or else a week's; by default the latest."""
    return reports.run_report(session, model, run) if run else reports.weekly_report(session, model, week)


@router.post("/process")
def process_now(session: Admin) -> Processed:
    """Does all that is due without waiting for the next poll."""
    return process.process(session)


@router.get("/findings")
def findings(
    session: Reader,
    after: Annotated[int, Query(ge=0, le=2**31 - 1, description="The last `next_cursor`.")] = 0,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
    model: str | None = None,
) -> Feed:
    """Every change to the runs' findings, in order."""
    return runs.findings(session, after, limit, model)


@router.get("/audit")
def audit_log(session: Reader, model: str | None = None) -> list[AuditEntry]:
    return models.audit_log(session, model)


@router.get("/audit.csv", response_class=Response, responses={200: {"content": {"text/csv": {}}}})
def audit_csv(session: Reader, model: str | None = None) -> Response:
    return Response(models.audit_csv(session, model), media_type="text/csv")
