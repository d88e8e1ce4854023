"""Normalizing an event or a profile merge, whether it was pushed or exported."""

from typing import Any

from msgspec.structs import replace

from app.connectors.base import rows
from app.connectors.base.contract import Accepted, IngestSource, Merged, Rejected
from app.connectors.converge.normalize.fields import (
    OLD_RENEWAL,
    ORDER,
    REFUND,
    Fields,
    get_members,
    parse_list,
    parse_object,
)
from app.connectors.converge.normalize.orders import build_order_version
from app.connectors.generic.normalize.values import check
from app.errors import Invalid
from app.ledger.identity import Identity, identify
from app.ledger.models import UTM_FIELDS, Status

_EMAIL_ALIAS = "urn:email:"
_PREFIXES = {ORDER: "", OLD_RENEWAL: "recurring", REFUND: "refund"}


def normalize_event(source: IngestSource, name: str, event: Fields, line: int, currency: str) -> Accepted | Rejected:
    """Normalize an event. `currency` is used for an order that states none."""
    order_id = record_id = ""
    try:
        properties = parse_object(event, "properties")
        event_id = check("txn_id", event["event_id"])
        if not event_id:
            raise Invalid("The event has no id. Give it an event_id.")
        order_id = check("order_id", get_members(properties, ["id"])["id"] or event_id)
        identity = _identify_buyer(source, event, properties)
        sender = rows.clean_text(event["source_id"])
        # An event without a profile or a time gets a record id of its own, so it never replaces a fuller one.
        parts = _PREFIXES[name], event_id, sender, "" if identity.sha else "no-profile"
        record_id = ":".join(filter(None, parts))
        # Converge dates an event without a time at its arrival, which makes a backlog look like a burst of upsells.
        when = rows.parse_time_fields(source, event["timestamp"], "timestamp")
        if not when:
            record_id += ":undated"
        record = replace(
            rows.build_base_row(source, order_id, record_id),
            **when,
            **rows.build_identity_fields(identity),
            **_build_utm_fields(event),
            transaction_type=name,
            status=Status.PAID if name == ORDER else Status.UNRECOGNIZED,
            currency=currency,
        )
        if name == REFUND:
            # Converge does not say what a refund's properties mean, so it is listed and has no amount.
            return Accepted((replace(record, is_refund=True),), line)
        return Accepted(build_order_version(source, record, properties, sender), line)
    except Invalid as error:
        return Rejected(str(error), line, order_id, record_id)


def normalize_merge(source: IngestSource, merge: Fields, line: int) -> Merged | Rejected:
    try:
        old, new = (_identify_profile(source, merge[field]).sha for field in ("old_profile_id", "new_profile_id"))
    except Invalid as error:
        return Rejected(str(error), line)
    if not (old and new):
        return Rejected("A merge needs an old_profile_id and a new_profile_id.", line)
    return Merged(old, new)


def _identify_profile(source: IngestSource, profile_id: str) -> Identity:
    return identify(source.identity_key, check("customer_id", profile_id))


def _identify_buyer(source: IngestSource, event: Fields, properties: object) -> Identity:
    """Identify a buyer by profile.

    The email is kept only to find orders that another connector has too. As an identity it would split a buyer in two.
    """
    holders = properties, parse_object(event, "profile_properties")
    emails = [get_members(holder, ["$email"])["$email"] for holder in holders]
    aliases = (alias for alias in parse_list(event, "aliases") if isinstance(alias, str) and alias.isprintable())
    emails += [alias.removeprefix(_EMAIL_ALIAS) for alias in aliases if alias.startswith(_EMAIL_ALIAS)]
    by_email = identify(source.identity_key, email=next(filter(None, emails), None))
    return _identify_profile(source, event["profile_id"])._replace(email_sha=by_email.email_sha)


def _build_utm_fields(event: Fields) -> dict[str, Any]:
    given = get_members(parse_object(event, "session_properties"), UTM_FIELDS)
    return {field: rows.clean_utm(rows.clean_text(value)) for field, value in given.items()}
