"""Puts the routes together, and turns failures into answers."""

from importlib.metadata import version
from typing import Any
from urllib.parse import quote

from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from monitor.config.settings import Settings
from monitor.errors import ConflictError, InputError, NotFoundError, ScorewatchError
from monitor.results.base import Record
from monitor.store.database import Store
from monitor.web import health, pages, sign_in
from monitor.web.access import Reader, open_access
from monitor.web.api import alerts, retraining, runs
from monitor.web.guard import Guard

_STATUSES = ((NotFoundError, 404), (ConflictError, 409), (InputError, 422), (ScorewatchError, 503))
_PROBLEMS = {
    400: "The body is not JSON",
    401: "No valid token",
    403: "Not allowed",
    404: "No such thing",
    409: "Not possible in the present state",
    413: "The request is too large",
    422: "Bad input",
    503: "The source or the store failed",
}
_FOR_PROGRAMS = ("/api/", "/metrics", "/openapi.json", "/healthz", "/readyz")


class Problem(Record):
    detail: str


def create_app(settings: Settings, store: Store) -> FastAPI:
    # FastAPI's own documentation pages load scripts from other sites, and its spec route takes no token.
    app = FastAPI(title="Scorewatch", version=version("scorewatch"), openapi_url=None)
    app.state.access = access = open_access(settings, store)
    app.add_middleware(Guard, base_url=settings.service.base_url, has_tokens=bool(access.tokens))

    # Spelled out, or FastAPI would give errors the media type of each route's own answer.
    as_json = {"application/json": {"schema": Problem.model_json_schema()}}
    problems: dict[int | str, dict[str, Any]] = {
        status: {"description": text, "content": as_json} for status, text in _PROBLEMS.items()
    }
    api = APIRouter(prefix="/api/v1", responses=problems)
    for routes in (retraining, alerts, runs):
        api.include_router(routes.router)
    app.include_router(api)
    app.include_router(health.router, responses=problems)
    app.include_router(sign_in.router, include_in_schema=False)
    app.include_router(pages.router, include_in_schema=False)

    @app.get("/openapi.json", include_in_schema=False)
    def openapi(_: Reader) -> JSONResponse:
        return JSONResponse(app.openapi())

    for failure in (ScorewatchError, HTTPException, RequestValidationError):
        app.add_exception_handler(failure, _answer)
    return app


def _answer(request: Request, error: Exception) -> Response:
    headers = None
    if isinstance(error, HTTPException):
        status, message, headers = error.status_code, error.detail, error.headers
    elif isinstance(error, RequestValidationError):
        problems = (f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors())
        status, message = 422, "; ".join(problems).encode(errors="replace").decode()
    else:
        status, message = next(status for kind, status in _STATUSES if isinstance(error, kind)), str(error)

    path = request.scope["path"]
    if path.startswith(_FOR_PROGRAMS):
        return JSONResponse({"detail": message}, status, headers)
    if status != 401:
        return pages.error_page(request, status, message)
    back = "/" if request.method != "GET" else quote(path) + (f"?{request.url.query}" if request.url.query else "")
    response = pages.sign_in_page(request, back, False)
    response.status_code = 401
    response.headers.update(headers or {})
    return response
