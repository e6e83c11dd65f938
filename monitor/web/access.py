"""Who may do what. Every route but the health checks and sign-in takes `Reader`, `Job` or `Admin`."""

import hmac
import os
import secrets
from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from typing import Annotated, get_args

from fastapi import Depends, HTTPException, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from itsdangerous import BadSignature, URLSafeTimedSerializer
from pydantic import SecretStr

from monitor.config.settings import Rights, Settings, Token
from monitor.operations.session import Session
from monitor.store import state
from monitor.store.database import Store

COOKIE = "scorewatch_session"
SESSION_LENGTH = timedelta(days=7)
_RIGHTS: tuple[Rights, ...] = get_args(Rights)  # each includes those before it


@dataclass(frozen=True)
class Access:
    settings: Settings
    store: Store
    tokens: dict[str, Token]
    cookie_key: str

    def holder(self, given: str) -> str | None:
        for name, token in self.tokens.items():
            if hmac.compare_digest(given.encode(), token.token.get_secret_value().encode()):
                return name
        return None

    def cookie_for(self, name: str) -> str:
        return self._signer(name).dumps(name)

    def cookie_holder(self, cookie: str) -> str | None:
        for name in self.tokens:
            try:
                self._signer(name).loads(cookie, max_age=int(SESSION_LENGTH.total_seconds()))
            except BadSignature:
                continue
            return name
        return None

    def _signer(self, name: str) -> URLSafeTimedSerializer:
        # Salted with the token, so that replacing a token ends its sessions.
        return URLSafeTimedSerializer(self.cookie_key, salt=self.tokens[name].token.get_secret_value())


def tokens_of(settings: Settings) -> dict[str, Token]:
    if full := os.environ.get("SCOREWATCH_TOKEN"):
        return {**settings.tokens, "admin": Token(token=SecretStr(full), rights="full")}
    return settings.tokens


def open_access(settings: Settings, store: Store) -> Access:
    with store.write() as tx:  # in the store, so that replicas honour each other's sessions
        key = state.get(tx, "", "cookie-key") or secrets.token_hex(32)
        state.keep(tx, "", "cookie-key", key)
    return Access(settings, store, tokens_of(settings), key)


def access_of(request: Request) -> Access:
    access: Access = request.app.state.access
    return access


_Bearer = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]


def _needs(rights: Rights) -> Callable[[Request, _Bearer], Session]:
    def session(request: Request, bearer: _Bearer) -> Session:
        access = access_of(request)
        if not access.tokens:
            return Session(access.settings, access.store, actor="local user")
        name = access.holder(bearer.credentials) if bearer else access.cookie_holder(request.cookies.get(COOKIE, ""))
        if name is None:
            raise HTTPException(
                401, "Send a valid token as `Authorization: Bearer TOKEN`.", {"WWW-Authenticate": "Bearer"}
            )
        if _RIGHTS.index(held := access.tokens[name].rights) < _RIGHTS.index(rights):
            raise HTTPException(403, f"This needs {rights} rights, and the token {name!r} has {held} rights.")
        return Session(access.settings, access.store, actor=name)

    return session


Reader = Annotated[Session, Depends(_needs("read"))]
Job = Annotated[Session, Depends(_needs("job"))]
Admin = Annotated[Session, Depends(_needs("full"))]
