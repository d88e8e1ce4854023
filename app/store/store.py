"""Everything that is stored, opened once for each process."""

from app.ledger.accounts import ConnectorAddress
from app.store.backup.restore import require_restored
from app.store.clickhouse.client import Database
from app.store.clickhouse.migrate import migrate
from app.store.clock import ReceiptClock
from app.store.encryption import Keyring, check_key
from app.store.tables.accounts import Accounts
from app.store.tables.activity import Activity
from app.store.tables.erased_orders import ErasedOrders
from app.store.tables.failures import Failures
from app.store.tables.files import UploadedFiles
from app.store.tables.identity_merges import IdentityMerges
from app.store.tables.import_history import ImportHistory
from app.store.tables.import_journal import ImportJournal
from app.store.tables.inbox import Inbox
from app.store.tables.jobs import Jobs
from app.store.tables.keys import Keys
from app.store.tables.missing_records import MissingRecords
from app.store.tables.notifications import Notifications
from app.store.tables.operator_requests import OperatorRequests
from app.store.tables.pull_states import PullStates
from app.store.tables.reread_queue import RereadQueue
from app.store.tables.sales import Sales
from app.store.tables.snapshots import Snapshots
from app.store.tables.vendor_reports import VendorReports
from app.store.tables.webhook_incidents import WebhookIncidents


class Store:
    def __init__(self, db: Database, secret_key: str) -> None:
        self.db = db
        self.keyring = Keyring(secret_key)
        db.create()
        db.require_grants()
        require_restored(db)
        migrate(db)
        check_key(db, self.keyring)
        self.accounts = Accounts(db, self.keyring)
        self.keys = Keys(db)
        self.inbox = Inbox(db, self.keyring)
        self.clock = ReceiptClock(db)
        self.incidents = WebhookIncidents(db)
        self.activity = Activity(db)
        self.files = UploadedFiles(db, self.keyring)
        self.jobs = Jobs(db)
        self.imports = ImportHistory(db)
        self.pulls = PullStates(db)
        self.requests = OperatorRequests(db)
        self.notifications = Notifications(db, self.keyring)

    def sales(self, address: ConnectorAddress) -> Sales:
        return Sales(self.db, address)

    def failures(self, address: ConnectorAddress) -> Failures:
        return Failures(self.db, address)

    def merges(self, address: ConnectorAddress) -> IdentityMerges:
        return IdentityMerges(self.db, address)

    def snapshots(self, address: ConnectorAddress) -> Snapshots:
        return Snapshots(self.db, address)

    def vendor_reports(self, address: ConnectorAddress) -> VendorReports:
        return VendorReports(self.db, address)

    def rereads(self, address: ConnectorAddress) -> RereadQueue:
        return RereadQueue(self.db, address)

    def journal(self, address: ConnectorAddress, import_id: str) -> ImportJournal:
        return ImportJournal(self.db, address, import_id)

    def missing_records(self, address: ConnectorAddress) -> MissingRecords:
        return MissingRecords(self.db, address)

    def erased_orders(self, address: ConnectorAddress) -> ErasedOrders:
        return ErasedOrders(self.db, address)
