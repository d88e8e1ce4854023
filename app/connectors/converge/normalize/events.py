"""An event or a profile merge as an outcome, whether it was pushed or exported."""

from typing import Any

from msgspec.structs import replace

from app.connectors.base import rows
from app.connectors.base.contract import Accepted, Merged, Rejected, Source
from app.connectors.converge.normalize.fields import OLD_RENEWAL, ORDER, REFUND, Fields, list_in, members, object_in
from app.connectors.converge.normalize.orders import order_state
from app.connectors.generic.normalize.values import check
from app.errors import Invalid
from app.ledger.identity import Identity, identify
from app.ledger.models import UTM_FIELDS, Status

_EMAIL_ALIAS = "urn:email:"
_PREFIXES = {ORDER: "", OLD_RENEWAL: "recurring", REFUND: "refund"}


def event_outcome(source: Source, name: str, event: Fields, line: int, currency: str) -> Accepted | Rejected:
    """`currency` is that of an order which states none."""
    order_id = record_id = ""
    try:
        properties = object_in(event, "properties")
        event_id = check("txn_id", event["event_id"])
        if not event_id:
            raise Invalid("The event has no id. Give it an event_id.")
        order_id = check("order_id", members(properties, ["id"])["id"] or event_id)
        identity = _identity(source, event, properties)
        sender = rows.text(event["source_id"])
        # A report that knows less is another record, so it never replaces one that knows more.
        parts = _PREFIXES[name], event_id, sender, "" if identity.sha else "no-profile"
        record_id = ":".join(filter(None, parts))
        # Converge dates an event without a time at its arrival, which makes a backlog look like a burst of upsells.
        when = rows.timed_as_written(source, event["timestamp"], "timestamp")
        if not when:
            record_id += ":undated"
        record = replace(
            rows.blank(source, order_id, record_id),
            **when,
            **rows.belonging_to(identity),
            **_utm(event),
            transaction_type=name,
            status=Status.PAID if name == ORDER else Status.UNRECOGNIZED,
            currency=currency,
        )
        if name == REFUND:
            # Converge does not say what a refund's properties mean, so it is listed and has no amount.
            return Accepted((replace(record, is_refund=True),), line)
        return Accepted(order_state(source, record, properties, sender), line)
    except Invalid as error:
        return Rejected(str(error), line, order_id, record_id)


def merge_outcome(source: Source, merge: Fields, line: int) -> Merged | Rejected:
    try:
        old, new = (_profile(source, merge[field]).sha for field in ("old_profile_id", "new_profile_id"))
    except Invalid as error:
        return Rejected(str(error), line)
    return Merged(old, new) if old and new else Rejected("A merge needs an old_profile_id and a new_profile_id.", line)


def _profile(source: Source, profile_id: str) -> Identity:
    return identify(source.identity_key, check("customer_id", profile_id))


def _identity(source: Source, event: Fields, properties: object) -> Identity:
    """An email only finds overlaps. As an identity, it would split a buyer whose other orders have a profile."""
    emails = [members(one, ["$email"])["$email"] for one in (properties, object_in(event, "profile_properties"))]
    aliases = (alias for alias in list_in(event, "aliases") if isinstance(alias, str) and alias.isprintable())
    emails += [alias.removeprefix(_EMAIL_ALIAS) for alias in aliases if alias.startswith(_EMAIL_ALIAS)]
    by_email = identify(source.identity_key, email=next(filter(None, emails), None))
    return _profile(source, event["profile_id"])._replace(email_sha=by_email.email_sha)


def _utm(event: Fields) -> dict[str, Any]:
    given = members(object_in(event, "session_properties"), UTM_FIELDS)
    return {field: rows.utm(rows.text(value)) for field, value in given.items()}
