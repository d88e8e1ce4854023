"""Who is looking, and whether a post comes from one of our own pages."""

import base64
import hmac
import secrets
import time
from dataclasses import dataclass
from typing import Annotated
from urllib.parse import parse_qsl

import msgspec
from cryptography.exceptions import InvalidTag
from fastapi import Depends, Header, Request, Response

from app.errors import Forbidden, Unauthorized
from app.ledger.accounts import Client
from app.routers.common.body_limits import limited
from app.routers.common.dependencies import Service, TheService, client_of_key

COOKIE = "salesledger_session"
LIFETIME = 12 * 3600
_MAX_FORM_BYTES = 64 << 10


class Session(msgspec.Struct, frozen=True):
    """The cookie, before it is sealed. Its key is checked at every request, so the session ends when the key does."""

    key: str
    token: str
    expires: float


@dataclass(frozen=True)
class Visitor:
    service: Service
    only: str | None
    """The one client that a read key may see."""
    token: str
    """What this session's forms send back."""

    @property
    def is_admin(self) -> bool:
        return self.only is None

    @property
    def clients(self) -> list[Client]:
        return self.service.store.accounts.list_clients(self.only)


def begin(service: Service, key: str, request: Request, response: Response) -> None:
    client_of_key(service, key)
    session = Session(key, secrets.token_urlsafe(), time.time() + LIFETIME)
    sealed = base64.urlsafe_b64encode(service.store.keyring.encrypt(msgspec.json.encode(session))).decode()
    # Behind a proxy that ends TLS, the request itself is plain HTTP.
    schemes = request.url.scheme, request.headers.get("origin", ""), request.headers.get("x-forwarded-proto", "")
    is_secure = any(scheme.startswith("https") for scheme in schemes)
    response.set_cookie(COOKIE, sealed.rstrip("="), LIFETIME, secure=is_secure, httponly=True, samesite="lax")


def _visitor(request: Request, service: TheService) -> Visitor:
    try:
        sealed = base64.urlsafe_b64decode(request.cookies.get(COOKIE, "") + "==")
        session = msgspec.json.decode(service.store.keyring.decrypt(sealed), type=Session)
    except (ValueError, InvalidTag):
        raise Unauthorized("Sign in first.") from None
    if session.expires < time.time():
        raise Unauthorized("The session has ended. Sign in again.")
    request.state.visitor = visitor = Visitor(service, client_of_key(service, session.key), session.token)
    return visitor


TheVisitor = Annotated[Visitor, Depends(_visitor)]


def _client(request: Request, visitor: TheVisitor, client: str) -> Client:
    if visitor.only not in (None, client):
        raise Forbidden("Your key is for another client. Sign out, and sign in with a key for this one.")
    request.state.client = found = visitor.service.store.accounts.get_client(client)
    return found


ShownClient = Annotated[Client, Depends(_client)]


def refuse_other_sites(request: Request) -> None:
    """Browsers say where a post comes from, and a page cannot make them lie. This guards signing in too."""
    site = request.headers.get("sec-fetch-site")
    origin = request.headers.get("origin")
    is_ours = site == "same-origin" if site else origin is None or origin.partition("://")[2] == request.url.netloc
    if not is_ours:
        raise Forbidden("This form was sent from another site, so nothing was done. Use the dashboard's own page.")


async def _form(request: Request) -> dict[str, str]:
    body = b"".join([block async for block in limited(request, _MAX_FORM_BYTES, "Send only the form's fields.")])
    return dict(parse_qsl(body.decode(errors="replace")))


Form = Annotated[dict[str, str], Depends(_form)]


def _check(visitor: Visitor, token: str) -> None:
    if not hmac.compare_digest(token.encode(), visitor.token.encode()):
        raise Forbidden("This page is from an earlier session, so nothing was done. Reload it, and try again.")


async def _own_form(visitor: TheVisitor, form: Form) -> None:
    _check(visitor, form.get("token", ""))


async def _own_upload(visitor: TheVisitor, x_form_token: Annotated[str, Header()] = "") -> None:
    """Its body is the file, so its token comes as a header."""
    _check(visitor, x_form_token)


async def _admin(visitor: TheVisitor) -> None:
    if not visitor.is_admin:
        raise Forbidden("Your key can only read. This needs the admin key.")


OWN_FORM = Depends(_own_form)
OWN_UPLOAD = Depends(_own_upload)
ADMIN_ONLY = Depends(_admin)
