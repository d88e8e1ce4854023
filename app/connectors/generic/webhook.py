"""Generic webhooks: one record or an array of them, signed by the Standard Webhooks scheme."""

import re
from collections.abc import Iterator

from standardwebhooks.webhooks import Webhook, WebhookVerificationError

from app.connectors.base.contract import Headers, IngestSource, Outcome, Rejected
from app.connectors.generic.normalize.fields import FIELDS
from app.connectors.generic.normalize.record import Cells, RecordReader
from app.connectors.generic.normalize.vocabulary import translate_word
from app.errors import Invalid
from app.files.formats.json import extract_cells, load_json
from app.files.profile import SKIP
from app.ledger.accounts import Secrets

MAX_RECORDS = 50_000
_SECRET = re.compile(r"whsec_(?:[A-Za-z0-9+/]{4}){2,}(?:[A-Za-z0-9+/]{2,3}={0,2})?")


def check_secrets(secrets: Secrets) -> None:
    if secrets.webhook_secret and not _SECRET.fullmatch(secrets.webhook_secret):
        raise Invalid(
            "A generic webhook_secret is whsec_ followed by base64. "
            "Make one with: echo whsec_$(openssl rand -base64 24)"
        )


def verify(secrets: Secrets, headers: Headers, body: bytes) -> bool:
    if not secrets.webhook_secret:
        return False
    try:
        Webhook(secrets.webhook_secret).verify(body, dict(headers), json_parse=False)
    except WebhookVerificationError:
        return False
    return True


def select_headers(headers: Headers) -> Headers:
    # The timestamp is that of the attempt, so it would make a redelivery look like news.
    return {"webhook-id": headers["webhook-id"]}


def read(source: IngestSource, headers: Headers, body: bytes) -> Iterator[Outcome]:
    document = load_json(body)
    items = document if isinstance(document, list) else [document]
    if len(items) > MAX_RECORDS:
        raise Invalid(f"The webhook holds more than {MAX_RECORDS:,} records. Send them in smaller arrays.")
    orders: dict[str, list[tuple[int, Cells]]] = {}
    for number, item in enumerate(items, 1):
        cells = extract_cells(item, FIELDS)
        if isinstance(cells, Invalid):
            yield Rejected(str(cells), number)
        elif translate_word("type", cells[FIELDS.index("type")]) != SKIP:
            orders.setdefault(cells[FIELDS.index("order_id")].strip(), []).append((number, cells))
    reader = RecordReader(source, FIELDS)
    for lines in orders.values():
        yield from reader.read_order(lines)
