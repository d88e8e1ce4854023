"""Unsigned postbacks. Merchants choose their fields, so one is only a signal to read an order again."""

import base64
import hmac
from collections.abc import Iterator, Sequence
from urllib.parse import parse_qsl, urlencode

from app.connectors.base.contract import QUERY, Headers, IngestSource, Outcome, Reread
from app.connectors.base.fields import is_plain_id
from app.errors import Invalid
from app.files import load_json
from app.ledger.accounts import Secrets


def verify(secrets: Secrets, headers: Headers, body: bytes) -> bool:
    """Check the secret, which may be in a header, a query parameter or the Basic password."""
    given = [headers.get("x-webhook-token", "").encode(), dict(parse_qsl(headers[QUERY])).get("token", "").encode()]
    scheme, _, encoded = headers.get("authorization", "").partition(" ")
    if scheme.lower() == "basic":
        try:
            given.append(base64.b64decode(encoded).partition(b":")[2])
        except ValueError:
            return False
    secret = secrets.webhook_secret
    return secret is not None and any(hmac.compare_digest(token, secret.encode()) for token in given)


def select_headers(headers: Headers) -> Headers:
    return {QUERY: urlencode([pair for pair in parse_qsl(headers[QUERY]) if pair[0] != "token"])}


def read(names: Sequence[str], source: IngestSource, headers: Headers, body: bytes) -> Iterator[Outcome]:
    """Ask for the named order to be read again. `names` are the fields that may hold its id."""
    fields = dict(parse_qsl(headers[QUERY]))
    fields |= load_json(body) if body.lstrip().startswith(b"{") else dict(parse_qsl(body.decode(errors="replace")))
    for name in names:
        order_id = fields.get(name)
        if order_id and is_plain_id(order_id):
            yield Reread(order_id)
            return
    raise Invalid(f"The postback names no order. Add the field {names[0]} to it, in the vendor's settings.")
