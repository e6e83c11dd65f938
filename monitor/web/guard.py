"""Refuses requests that another site made a browser send, and oversized ones, before any route sees them."""

from ipaddress import ip_address
from urllib.parse import urlsplit

from fastapi import HTTPException
from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MAX_BODY_BYTES = 64 * 1024
_TOO_LARGE = f"The request is larger than {MAX_BODY_BYTES // 1024} kB. Send less."
_DEFAULT_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
    "Cache-Control": "no-store",
}


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False


class Guard:
    def __init__(self, app: ASGIApp, base_url: str, has_tokens: bool) -> None:
        self._app, self._base, self._has_tokens = app, urlsplit(base_url), has_tokens

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        received = 0

        async def receive_limited() -> Message:
            nonlocal received
            message = await receive()
            if (received := received + len(message.get("body", b""))) > MAX_BODY_BYTES:
                raise HTTPException(413, _TOO_LARGE)
            return message

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _DEFAULT_HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        refusal = self._refusal(scope)
        app = JSONResponse({"detail": refusal[1]}, refusal[0]) if refusal else self._app
        await app(scope, receive_limited, send_with_headers)

    def _refusal(self, scope: Scope) -> tuple[int, str] | None:
        headers = Headers(scope=scope)
        host = headers.get("host", "")
        # Another site can point its own name at 127.0.0.1, and would then count as the same origin.
        if not self._has_tokens and not self._is_own_name(host):
            return 403, "Without a token, the service answers only to loopback names and to its base_url."
        if scope["method"] not in ("GET", "HEAD") and self._is_cross_site(headers, host):
            return 403, "Requests from a page on another site are refused."
        if int(headers.get("content-length", 0)) > MAX_BODY_BYTES:
            return 413, _TOO_LARGE
        if "\x00" in scope["path"] or b"%00" in scope["query_string"]:
            return 422, "The address holds a NUL character. Remove it."
        return None

    def _is_own_name(self, host: str) -> bool:
        try:
            name = urlsplit(f"//{host}").hostname or ""
        except ValueError:
            return False
        return is_loopback(name) or name == self._base.hostname

    def _is_cross_site(self, headers: Headers, host: str) -> bool:
        if site := headers.get("sec-fetch-site"):
            return site not in ("same-origin", "none")
        return "origin" in headers and headers["origin"].partition("://")[2] not in (host, self._base.netloc)
