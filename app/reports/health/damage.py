"""How Sync Health and the reports describe damaged storage."""

from app.reports.health.status import Diagnosis, Health
from app.store.clickhouse.client import Database
from app.store.clickhouse.damage import DAMAGE_CAUSE, find_damage
from app.store.clickhouse.errors import FIX_DAMAGE


def diagnose_damage(db: Database) -> Diagnosis | None:
    """Give the diagnosis that every connector shares while any stored data is damaged.

    Most tables mix all clients' rows in one part, so no client can be called safe.
    """
    if not find_damage(db).is_found:
        return None
    return Diagnosis(Health.FAILING, DAMAGE_CAUSE, FIX_DAMAGE)
