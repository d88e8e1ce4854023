"""Deleting a connector or a client. It can be started again at any point."""

from collections.abc import Callable, Generator
from contextlib import AbstractContextManager

from msgspec.structs import replace

from app.ledger.accounts import INSTALLATION, ConnectorAddress, get_client_address
from app.store.retention import delete_connector_data
from app.store.store import Store
from app.store.tables.jobs import DeleteTask, Job

TakeOver = Callable[[ConnectorAddress], AbstractContextManager[object]]
"""Waits until nothing else pulls or writes for a connector, and keeps it so."""


def start_deletion(store: Store, client: str, connector: str | None = None) -> Job:
    """Store the job that deletes one connector, or else the whole client."""
    # Settings cannot be changed once the job is stored, so its list of connectors stays whole.
    with store.accounts.lock():
        if connector:
            task = DeleteTask(client=client, connectors=(connector,))
            return store.jobs.save(Job(address=get_client_address(client), task=task))
        names = tuple(found.name for found in store.accounts.list_connectors(client))
        task = DeleteTask(client=client, connectors=names, is_whole_client=True)
        return store.jobs.save(Job(address=INSTALLATION, task=task))


def run_deletion(store: Store, job: Job, task: DeleteTask, take_over: TakeOver) -> Generator[Job, None, None]:
    addresses = [ConnectorAddress(task.client, name) for name in task.connectors]
    if task.client:
        # Settings go first. Webhooks are then refused, and a running import or pull fails at its next step.
        _delete_settings(store, task, addresses)
    if task.is_whole_client:
        addresses.insert(0, get_client_address(task.client))
    store.incidents.save()
    for done, address in enumerate(addresses, 1):
        with take_over(address):
            delete_connector_data(store.db, address)
        job = replace(job, done=done, total=len(addresses))
        yield job
    store.inbox.forget_last_received()
    store.activity.forget()
    yield replace(job, task=DeleteTask())
    store.jobs.delete_old_versions(job.id)


def _delete_settings(store: Store, task: DeleteTask, addresses: list[ConnectorAddress]) -> None:
    with store.accounts.lock():
        for client in store.accounts.list_clients(task.client):
            if client.attribution_connector in task.connectors:
                store.accounts.save_client(replace(client, attribution_connector=None))
        # Without its cart, a tracker's default role would be revenue, and its sales would begin to count unasked.
        staying = [found for found in store.accounts.list_connectors(task.client) if found.address not in addresses]
        for tracker in staying:
            if not tracker.role_is_stated and store.sales(tracker.address).has_rows():
                store.accounts.save_connector(replace(tracker, role_is_stated=True))
    for address in addresses:
        store.accounts.delete_connector(address)
    if task.is_whole_client:
        store.keys.delete_all(task.client)
        store.accounts.delete_client(task.client)
    else:
        store.accounts.delete_old_versions(task.client)
