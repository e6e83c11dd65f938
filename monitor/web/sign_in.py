"""Browsers trade a token for a session cookie."""

import re
from typing import Annotated

from fastapi import APIRouter, Form, Query, Request, Response
from fastapi.responses import RedirectResponse

from monitor.web import pages
from monitor.web.access import COOKIE, SESSION_LENGTH, access_of

router = APIRouter()

_OWN_PATH = re.compile(r"/(?![/\\])[!-~]*")  # so that signing in never leads to another site


@router.get("/sign-in")
def form(request: Request, back: Annotated[str, Query(alias="next")] = "/") -> Response:
    return pages.sign_in_page(request, back, False) if access_of(request).tokens else RedirectResponse("/", 303)


@router.post("/sign-in")
def sign_in(
    request: Request, token: Annotated[str, Form()] = "", back: Annotated[str, Form(alias="next")] = "/"
) -> Response:
    access = access_of(request)
    if (name := access.holder(token.strip())) is None:
        refusal = pages.sign_in_page(request, back, True)
        refusal.status_code = 401
        return refusal
    response = RedirectResponse(back if _OWN_PATH.fullmatch(back) else "/", 303)
    response.set_cookie(
        COOKIE,
        access.cookie_for(name),
        max_age=int(SESSION_LENGTH.total_seconds()),
        httponly=True,
        samesite="lax",  # links in alerts come from other sites
        secure=request.url.scheme == "https" or request.headers.get("origin", "").startswith("https:"),
    )
    return response


@router.post("/sign-out")
def sign_out() -> Response:
    response = RedirectResponse("/sign-in", 303)
    response.delete_cookie(COOKIE)
    return response
