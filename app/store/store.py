"""Everything that is stored, opened once for each process."""

from app.ledger.accounts import Address
from app.store.backup.restore import require_whole
from app.store.clickhouse.client import Database
from app.store.clickhouse.migrate import migrate
from app.store.clock import ReceiptClock
from app.store.encryption import Vault, bind
from app.store.tables.accounts import Accounts
from app.store.tables.activity import Activity
from app.store.tables.failures import Failures
from app.store.tables.files import Files
from app.store.tables.identity_merges import Merges
from app.store.tables.import_history import ImportHistory
from app.store.tables.import_journal import Journal
from app.store.tables.inbox import Inbox
from app.store.tables.jobs import Jobs
from app.store.tables.missing_records import Absences
from app.store.tables.pull_states import PullStates
from app.store.tables.read_keys import ReadKeys
from app.store.tables.refetch_queue import Rereads
from app.store.tables.sales import Sales
from app.store.tables.snapshots import Snapshots
from app.store.tables.vendor_reports import VendorReports
from app.store.tables.webhook_incidents import WebhookIncidents


class Store:
    def __init__(self, db: Database, secret_key: str) -> None:
        self.db = db
        self.vault = Vault(secret_key)
        db.create()
        db.require_grants()
        require_whole(db)
        migrate(db)
        bind(db, self.vault)
        self.accounts = Accounts(db, self.vault)
        self.read_keys = ReadKeys(db)
        self.inbox = Inbox(db, self.vault)
        self.clock = ReceiptClock(db)
        self.incidents = WebhookIncidents(db)
        self.activity = Activity(db)
        self.files = Files(db, self.vault)
        self.jobs = Jobs(db)
        self.imports = ImportHistory(db)
        self.pulls = PullStates(db)

    def sales(self, address: Address) -> Sales:
        return Sales(self.db, address)

    def failures(self, address: Address) -> Failures:
        return Failures(self.db, address)

    def merges(self, address: Address) -> Merges:
        return Merges(self.db, address)

    def snapshots(self, address: Address) -> Snapshots:
        return Snapshots(self.db, address)

    def vendor_reports(self, address: Address) -> VendorReports:
        return VendorReports(self.db, address)

    def rereads(self, address: Address) -> Rereads:
        return Rereads(self.db, address)

    def journal(self, address: Address, import_id: str) -> Journal:
        return Journal(self.db, address, import_id)

    def absences(self, address: Address) -> Absences:
        return Absences(self.db, address)
