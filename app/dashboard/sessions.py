"""Who is signed in, and whether a post comes from one of our own pages."""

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
from app.ledger.accounts import Client, Connector, ConnectorAddress
from app.routers.common.body_limits import read_within_limit
from app.routers.common.dependencies import Service, ServiceDep, authenticate_key

COOKIE = "salesledger_session"
LIFETIME = 12 * 3600
_MAX_FORM_BYTES = 64 << 10


class Session(msgspec.Struct, frozen=True):
    """The cookie, before it is sealed. Its key is checked at every request, so the session ends when the key does."""

    key: str
    token: str
    expires: float


@dataclass(frozen=True)
class User:
    """Whoever is signed in."""

    service: Service
    is_admin: bool
    only_client: str | None
    """The one client that a read key may see."""
    token: str
    """What this session's forms send back."""

    @property
    def clients(self) -> list[Client]:
        return self.service.store.accounts.list_clients(self.only_client)


def start_session(service: Service, key: str, request: Request, response: Response) -> None:
    authenticate_key(service, key)
    session = Session(key, secrets.token_urlsafe(), time.time() + LIFETIME)
    sealed = base64.urlsafe_b64encode(service.store.keyring.encrypt(msgspec.json.encode(session))).decode()
    # Behind a proxy that ends TLS, the request itself is plain HTTP.
    schemes = request.url.scheme, request.headers.get("origin", ""), request.headers.get("x-forwarded-proto", "")
    is_secure = any(scheme.startswith("https") for scheme in schemes)
    response.set_cookie(COOKIE, sealed.rstrip("="), LIFETIME, secure=is_secure, httponly=True, samesite="lax")


def _load_user(request: Request, service: ServiceDep) -> User:
    try:
        sealed = base64.urlsafe_b64decode(request.cookies.get(COOKIE, "") + "==")
        session = msgspec.json.decode(service.store.keyring.decrypt(sealed), type=Session)
    except (ValueError, InvalidTag):
        raise Unauthorized("Sign in first.") from None
    if session.expires < time.time():
        raise Unauthorized("The session has ended. Sign in again.")
    access = authenticate_key(service, session.key)
    user = User(service, access.is_admin, access.only_client, session.token)
    request.state.user = user
    return user


UserDep = Annotated[User, Depends(_load_user)]


def _load_client(request: Request, user: UserDep, client: str) -> Client:
    if user.only_client not in (None, client):
        raise Forbidden("Your key is for another client. Sign out, and sign in with a key for this one.")
    client_account = user.service.store.accounts.get_client(client)
    request.state.client = client_account
    return client_account


PageClientDep = Annotated[Client, Depends(_load_client)]


def _load_connector(user: UserDep, client_account: PageClientDep, connector: str) -> Connector:
    return user.service.store.accounts.get_connector(ConnectorAddress(client_account.name, connector))


PageConnectorDep = Annotated[Connector, Depends(_load_connector)]


def refuse_other_sites(request: Request) -> None:
    """Refuse a post from another site, sign-in included.

    Browsers say where a post comes from, and no page can change it.
    """
    if not _is_same_origin(request):
        raise Forbidden("This form was sent from another site, so nothing was done. Use the dashboard's own page.")


def _is_same_origin(request: Request) -> bool:
    site = request.headers.get("sec-fetch-site")
    if site:
        return site == "same-origin"
    origin = request.headers.get("origin")
    return origin is None or origin.partition("://")[2] == request.url.netloc


async def _read_form(request: Request) -> dict[str, str]:
    blocks = read_within_limit(request, _MAX_FORM_BYTES, "Send only the form's fields.")
    body = b"".join([block async for block in blocks])
    return dict(parse_qsl(body.decode(errors="replace")))


Form = Annotated[dict[str, str], Depends(_read_form)]


def _check_token(user: User, token: str) -> None:
    if not hmac.compare_digest(token.encode(), user.token.encode()):
        raise Forbidden("This page is from an earlier session, so nothing was done. Reload it, and try again.")


async def _check_form_token(user: UserDep, form: Form) -> None:
    _check_token(user, form.get("token", ""))


async def _check_upload_token(user: UserDep, x_form_token: Annotated[str, Header()] = "") -> None:
    """Check an upload's token, which comes as a header because the body is the file."""
    _check_token(user, x_form_token)


async def _require_admin(user: UserDep) -> None:
    if not user.is_admin:
        raise Forbidden("Your key can only read. This needs an admin key.")


OWN_FORM = Depends(_check_form_token)
OWN_UPLOAD = Depends(_check_upload_token)
ADMIN_ONLY = Depends(_require_admin)
