"""Selecting the rows of a group of checkouts, or of a cohort."""

from collections.abc import Sequence
from typing import Any, get_args

from app.errors import Invalid
from app.reports.checkouts import sql as checkouts
from app.reports.cohorts import sql as cohorts
from app.reports.cohorts.campaigns import CampaignNames
from app.reports.cohorts.history import read_history
from app.reports.common.scope import IN_CURRENCY, REPORTABLE, ROWS, VERSIONS, Scope, build_local_day_sql
from app.reports.paid.snapshots import list_ad_paths
from app.store.clickhouse.client import IDS, Database, encode_ids
from app.store.views import CHECKOUT_KEY, CUSTOMER_KEY, IS_OF_A_CUSTOMER, OPENED_AT

Condition = tuple[str, dict[str, Any]]
"""SQL, and the values that it binds."""

ALL = "all"


def select_checkouts(scope: Scope, wanted: Sequence[str]) -> Condition:
    """Select the rows that belong to the checkouts with all of these `GROUP:KEY` pairs."""
    pairs = [_parse_pair("checkout", text, get_args(checkouts.CheckoutGroup)) for text in wanted if text != ALL]
    matches = []
    bound = {}
    for number, (group, key) in enumerate(pairs):
        matches.append(f"ifNull({checkouts.build_key_sql(group)}, '') = {{key_{number}:String}}")
        bound[f"key_{number}"] = key
    chosen = f"""
        SELECT checkout_key FROM {checkouts.build_source_sql(scope, [group for group, _ in pairs])}
        WHERE {" AND ".join(matches) or 1}
    """
    sql = f"{REPORTABLE} AND {IN_CURRENCY} AND {scope.build_range_sql(OPENED_AT)} AND {CHECKOUT_KEY} IN ({chosen})"
    return sql, bound


def select_cohort(db: Database, scope: Scope, wanted: str, age: int | None) -> Condition:
    """Select the rows of a cohort's customers. With an age, select only the rows in its revenue at that age."""
    matches, bound = ("1", {}) if wanted == ALL else _match_cohort(db, scope, wanted)
    group, _, _ = wanted.partition(":")
    customers = f"""
        SELECT customer_key, {cohorts.ACQUIRED_ON} + {age or 0:d} AS last_day
        FROM {cohorts.build_source_sql(scope, group)} AND NOT starts_with_rebill AND {matches}
    """
    of_customers = f"{IS_OF_A_CUSTOMER} AND {IN_CURRENCY}"
    if age is None:
        return f"{of_customers} AND {CUSTOMER_KEY} IN (SELECT customer_key FROM ({customers}))", bound

    chosen = f"""
        SELECT connector, order_id, txn_id FROM (SELECT * FROM {ROWS} AND {of_customers}) AS sales
        JOIN ({customers}) AS customers ON {CUSTOMER_KEY} = customer_key
        WHERE {build_local_day_sql()} <= last_day AND last_day <= {{history_ends:Nullable(Date)}}
    """
    return f"(connector, order_id, txn_id) IN ({chosen})", bound | {"history_ends": read_history(db, scope).ends}


def _match_cohort(db: Database, scope: Scope, wanted: str) -> Condition:
    group, key = _parse_pair("cohort", wanted, get_args(cohorts.CohortGroup))
    if group != "campaign":
        return f"ifNull({cohorts.build_key_sql(group)}, '') = {{cohort:String}}", {"cohort": key}

    names = CampaignNames(list_ad_paths(db, scope.client.name))
    digest = f"toString(cityHash64({cohorts.UTM_SET}))"
    sql = f"SELECT DISTINCT {cohorts.UTM_SET}, {digest} FROM {VERSIONS}"
    utm_sets = db.select(tuple[list[str], str], sql, **scope.parameters)
    tied = [its_digest for values, its_digest in utm_sets if (names.match_name(values) or "") == key]
    return f"{digest} IN {IDS}", {"ids": encode_ids(tied)}


def _parse_pair(parameter: str, text: str, groups: Sequence[Any]) -> tuple[Any, str]:
    group, colon, key = text.partition(":")
    if not colon or group not in groups:
        raise Invalid(f"{parameter} must be {ALL}, or GROUP:KEY with one of these groups: {', '.join(groups)}.")
    return group, key
