"""Everything that is stored, opened once for each process."""

from app.ledger.accounts import Address
from app.store.absences import Absences
from app.store.accounts import Accounts
from app.store.activity import Activity
from app.store.clock import ReceiptClock
from app.store.database import Database
from app.store.failures import Failures
from app.store.files import Files
from app.store.import_history import ImportHistory
from app.store.inbox import Inbox
from app.store.incidents import WebhookIncidents
from app.store.jobs import Jobs
from app.store.journal import Journal
from app.store.merges import Merges
from app.store.migrate import migrate
from app.store.pulls import PullStates
from app.store.read_keys import ReadKeys
from app.store.rereads import Rereads
from app.store.restore import require_whole
from app.store.sales import Sales
from app.store.snapshots import Snapshots
from app.store.vault import Vault, bind
from app.store.vendor_reports import VendorReports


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
