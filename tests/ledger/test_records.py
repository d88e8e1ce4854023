from datetime import timedelta
from itertools import permutations

import pytest

from app.ledger.merging.record_versions import merge_versions
from app.ledger.models import WHOLE_ORDER, Completeness, Feed, Status
from tests.support.rows import MONDAY, row


def state(*txns, updated=None, triggered=None, received=0, record=WHOLE_ORDER, **facts):
    def at(minute):
        return None if minute is None else MONDAY + timedelta(minutes=minute)

    version = {"source_updated_at": at(updated), "triggered_at": at(triggered), "received_at": at(received)}
    return tuple(row(txn=txn, record_id=record, **version, **facts) for txn in txns)


def removal(minute):
    return state("removed", updated=minute, triggered=minute, removed=True)


def assert_stands(expected, *states):
    """Whatever the order, in one batch or one by one."""
    for arrival in permutations(states):
        stored = []
        for version in arrival:
            stored = merge_versions(stored, [version])
        for rows in (stored, merge_versions([], arrival)):
            assert "".join(sorted(stored.txn_id for stored in rows if not stored.removed)) == expected
            assert len({stored.txn_id for stored in rows}) == len(rows)


def test_a_newer_state_replaces_all_of_its_records_rows_and_no_others():
    assert_stands("bcx", state("a", "b", updated=1), state("b", "c", updated=2), state("x", record="other"))


@pytest.mark.parametrize(
    ("older", "newer"),
    [
        ({"updated": 1, "triggered": 9, "received": 9}, {"updated": 2}),
        ({"updated": 1, "triggered": 1, "received": 9}, {"updated": 1, "triggered": 2}),
        ({"updated": 1, "triggered": 1}, {"updated": 1, "triggered": 1, "received": 1}),
        ({"updated": 9}, {"received": 1}),
    ],
    ids=["update time", "then trigger time", "then arrival", "one has no update time"],
)
def test_which_state_is_newer(older, newer):
    assert_stands("b", state("a", **older), state("b", **newer))


@pytest.mark.parametrize("updated", [None, 1, 5])
def test_a_repeated_webhook_does_not_undo_a_removal(updated):
    assert_stands("", removal(5), state("a", updated=updated, triggered=9, received=9))


def test_a_later_update_or_an_import_undoes_a_removal():
    assert_stands("a", removal(5), state("a", updated=6))
    assert_stands("a", removal(5), state("a", received=6, feed=Feed.IMPORT))


def test_an_orders_refunds_go_with_it():
    assert_stands("", state("a", updated=1), removal(5), state("r", record="refund", updated=9, is_refund=True))


def test_a_legacy_total_goes_once_its_order_has_a_real_sale():
    total = state("t", record="total", is_legacy=True, feed=Feed.IMPORT, received=9)
    assert_stands("a", total, state("a"))
    assert_stands("a", total, state("a", updated=1), state("a", updated=2, status=Status.VOIDED))
    assert_stands("rt", total, state("r", record="refund", is_refund=True))


def test_the_rows_of_a_state_that_never_stood_are_recorded_as_removed():
    rows = merge_versions([], [state("b", updated=2), state("a", updated=1)])
    assert {stored.txn_id: stored.removed for stored in rows} == {"a": True, "b": False}


def test_neither_a_webhook_nor_a_thin_pull_replaces_a_rich_state():
    stored = merge_versions([], [state("a", updated=1, feed=Feed.PULL, detail=Completeness.RICH)])
    later = [{}, {"feed": Feed.PULL, "detail": Completeness.THIN}, {"feed": Feed.PULL}]
    merged = [merge_versions(stored, [state("b", updated=2, **facts)]) for facts in later]
    assert [stored.txn_id for rows in merged for stored in rows if not stored.removed] == ["a", "a", "b"]


@pytest.mark.parametrize("feed", [Feed.WEBHOOK, Feed.PULL])
def test_a_state_without_utm_values_keeps_the_known_ones(feed):
    states = (
        state("a", updated=1, listed_at=MONDAY, utm_source="mail"),
        state("a", updated=2, listed_at=MONDAY, feed=feed),
    )
    assert {merge_versions([], arrival)[0].utm_source for arrival in permutations(states)} == {"mail"}
