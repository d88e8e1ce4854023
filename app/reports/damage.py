"""Damaged storage, as Sync Health and the reports tell it."""

from app.reports.diagnosis import Diagnosis, Health
from app.store.damage import CAUSE, find_damage
from app.store.database import Database
from app.store.refusals import FIX_DAMAGE


def diagnose_damage(db: Database) -> Diagnosis | None:
    """Give the diagnosis that every connector shares while any stored data is damaged.

    Most tables mix all clients' rows in one part, so no client can be called safe.
    """
    if not find_damage(db).is_found:
        return None
    return Diagnosis(Health.FAILING, CAUSE, FIX_DAMAGE)
