"""Erasing a buyer from all of a client's connectors. It can be started again at any point."""

import hmac
from collections.abc import Callable, Generator
from contextlib import AbstractContextManager
from datetime import datetime
from itertools import combinations

from msgspec.structs import replace

from app.accounts.changes import put_connector
from app.errors import Conflict, Invalid
from app.ledger.accounts import Connector, ConnectorAddress
from app.ledger.aliases import CustomerAliases
from app.ledger.erasure import Buyer
from app.ledger.identity import HASHED_EMAIL, hash_customer_id, hash_email
from app.ledger.models import Feed
from app.messages import format_count
from app.pipeline.deleting.bodies import find_bodies
from app.pipeline.jobs import Postponed
from app.pipeline.webhooks.normalize import normalize_pending
from app.pipeline.writer.writer import Writer, build_source
from app.store.buyer_hashes import BuyerHashes
from app.store.store import Store
from app.store.tables.jobs import EraseTask, ImportTask, Job, make_erasure_job

BorrowWriter = Callable[[ConnectorAddress], AbstractContextManager[Writer]]
_NOT_FOUND = "No stored sale has this buyer. Some vendors' buyers are known only by email, and some only by id."
_IN_ORDER_ID = "The hash of an email is part of the id of {}. Only deleting their connector removes that."


def start_erasure(store: Store, client: str, email: str | None, customer_id: str | None, connector: str | None) -> Job:
    """Store the job that erases a buyer. It holds their hashes, and never what was typed."""
    key = store.keyring.identity_key
    email_sha = hash_email(key, email or "")
    id_sha = hash_customer_id(key, customer_id or "")
    if not (email_sha or id_sha):
        raise Invalid("Give the buyer's email, or their customer id.")
    if email and "@" not in email:
        raise Invalid("The email has no @. Check it, or give it as the customer id.")
    if connector:
        store.accounts.get_connector(ConnectorAddress(client, connector))
    elif id_sha:
        _refuse_namesakes(store, client, id_sha)
    buyer = Buyer(email_sha=email_sha, id_shas=(id_sha,) if id_sha else (), connector=connector)
    return store.jobs.save(make_erasure_job(client, buyer))


def run_erasure(store: Store, job: Job, task: EraseTask, borrow_writer: BorrowWriter) -> Generator[Job, None, None]:
    connectors = store.accounts.list_connectors(job.address.client)
    if task.buyer and task.hashes is None:
        _finish_earlier_work(store, connectors, job.created_at, borrow_writer)
        hashes, emails = _find_hashes(store, connectors, task.buyer)
        task = replace(task, hashes=hashes, emails=tuple(emails))
        job = replace(job, task=task, total=len(connectors))
        yield job
    if task.buyer:
        orders: list[str] = []
        for done, connector in enumerate(connectors, 1):
            orders += yield from _erase_from(store, job, task, connector, borrow_writer)
            job = replace(job, done=done)
            yield job
        store.accounts.delete_old_versions(job.address.client)
        yield replace(job, task=EraseTask(), warnings=[*_describe_result(orders)])
    store.jobs.delete_old_versions(job.id)


def _refuse_namesakes(store: Store, client: str, id_sha: str) -> None:
    """Refuse a customer id that two connectors have given to different people."""
    emails = {
        connector.name: BuyerHashes(store.db, connector.address).find_emails([id_sha])
        for connector in store.accounts.list_connectors(client)
    }
    for first, second in combinations((name for name in emails if emails[name]), 2):
        if emails[first].isdisjoint(emails[second]):
            raise Conflict(
                f"{first} and {second} each have a customer with this id, and their emails differ. "
                "Name the connector too, or give the email instead."
            )


def _finish_earlier_work(store: Store, connectors: list[Connector], before: datetime, borrow: BorrowWriter) -> None:
    """Let the files and webhooks that came before the request reach the ledger, since they may hold the buyer."""
    for connector in connectors:
        address = connector.address
        if any(isinstance(job.task, ImportTask) and job.created_at <= before for job in store.jobs.list_open(address)):
            raise Postponed
        while any(received_at <= before for received_at, _ in store.inbox.list_pending(address, 1)):
            with borrow(address) as writer:
                normalize_pending(writer)


def _find_hashes(store: Store, connectors: list[Connector], buyer: Buyer) -> tuple[dict[str, list[str]], set[str]]:
    """Find the buyer's hashes in each connector, and their emails. An id leads to emails, and those to other ids."""
    emails = {buyer.email_sha} if buyer.email_sha else set()
    ids: dict[str, set[str]] = {connector.name: set() for connector in connectors}
    for connector in connectors:
        if buyer.connector in (None, connector.name):
            stored = BuyerHashes(store.db, connector.address)
            ids[connector.name] = {*buyer.id_shas, *stored.find_identities(buyer.id_shas, (), buyer.order_ids)}
            emails |= stored.find_emails(ids[connector.name])
    hashes = {}
    for connector in connectors:
        found = ids[connector.name] | emails | BuyerHashes(store.db, connector.address).find_identities((), emails)
        hashes[connector.name] = sorted(found.union(store.merges(connector.address).resolve(found)))
    return hashes, emails


def _erase_from(
    store: Store, job: Job, task: EraseTask, connector: Connector, borrow_writer: BorrowWriter
) -> Generator[Job, None, set[str]]:
    """Erase the buyer from one connector, and return their orders there."""
    assert task.buyer
    assert task.hashes is not None
    address = connector.address
    hashes = task.hashes.get(connector.name, [])
    pseudonyms = {found: _make_pseudonym(task, found) for found in hashes}
    erased = store.erased_orders(address)
    with borrow_writer(address) as writer:
        stored = BuyerHashes(store.db, address)
        named = task.buyer.order_ids if task.buyer.connector == connector.name else ()
        # An order that the vendor names may have yet to arrive.
        by_order = {order: _make_pseudonym(task, order) for order in named}
        identities = stored.find_orders(hashes, task.emails, named)
        by_order |= {order: pseudonyms.get(identity, "") for order, identity in identities.items()}
        known = erased.find(by_order)
        erased.add({order: pseudonym for order, pseudonym in by_order.items() if not known.get(order)})
        writer.lease.check()
        stored.replace(pseudonyms, task.emails)
        aliases = CustomerAliases(store.keyring.identity_key, address.client)
        new_aliases = {str(aliases.hide(found)): str(aliases.hide(pseudonyms[found])) for found in hashes}
        stored.delete_mentions([*hashes, *new_aliases])
        _rename_real_identities(store, writer.connector, new_aliases)
    orders = erased.list_orders(pseudonyms.values()) | by_order.keys()
    source = build_source(store, address, Feed.WEBHOOK, job.id, job.created_at)
    bodies = []
    for found in find_bodies(store.inbox, source, set(hashes), orders):
        bodies += found
        yield job
    with borrow_writer(address):
        store.inbox.delete(address, set(bodies))
        # A file can be in any format, and may hold the buyer on a line that could not be read.
        store.files.delete_finished(address)
    return orders


def _make_pseudonym(task: EraseTask, name: str) -> str:
    return hmac.digest(task.salt.encode(), name.encode(), "sha256").hex()


def _rename_real_identities(store: Store, connector: Connector, new_aliases: dict[str, str]) -> None:
    listed = connector.options.get("real_identities", ())
    if any(alias in new_aliases for alias in listed):
        renamed = [new_aliases.get(alias, alias) for alias in listed]
        put_connector(store, connector.address, {"options": {"real_identities": renamed}})


def _describe_result(orders: list[str]) -> list[str]:
    if not orders:
        return [_NOT_FOUND]
    with_email = sum(HASHED_EMAIL in order for order in orders)
    return [_IN_ORDER_ID.format(format_count(with_email, "order"))] if with_email else []
