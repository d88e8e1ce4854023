"""A mended file or a resent webhook ends its earlier failure, and nothing else does."""

import json

import pytest

from tests.vendors import generic

HEADER = "Order No,Date,Total\n"
GOOD = "1,2026-03-02 10:00,10\n"


@pytest.mark.parametrize(
    ("bad", "mended"),
    [
        (",2026-03-03 10:00,20\n", GOOD + "2,2026-03-03 10:00,20\n"),
        (",2026-03-03 10:00,20\n", "2,2026-03-03 10:00,20\n"),
        (",,twenty\n", GOOD),
        ("2,2026-13-45 10:00,20\n", "7,2026-03-01 10:00,5\n8,2026-03-01 10:00,5\n2,2026-03-03 10:00,20\n"),
    ],
    ids=["blank order id", "blank order id, sent alone", "line deleted", "bad date, in another file"],
)
def test_a_mended_line_ends_its_failure(brand, bad, mended):
    assert brand.load(HEADER + GOOD + bad)["rows_rejected"] == 1
    brand.load(HEADER + mended)
    assert brand.failures() == []
    assert brand.health()["status"] == "ok"


@pytest.mark.parametrize("bad", [",2026-03-03 10:00,20\n", "2,2026-13-45 10:00,20\n"])
def test_a_file_of_other_sales_does_not(brand, bad):
    brand.load(HEADER + GOOD + bad)
    brand.load(HEADER + "3,2026-03-09 10:00,20\n")
    assert len(brand.failures()) == 1


def test_a_line_that_is_still_wrong_fails_once(brand):
    bad = ",2026-03-03 10:00,20\n"
    brand.load(HEADER + GOOD + bad)
    job = brand.load(HEADER + GOOD + "3,2026-03-09 10:00,20\n" + bad)
    assert [failure["delivery_id"] for failure in brand.failures()] == [job["id"]]


def test_a_webhook_that_comes_again_whole_ends_its_failure(brand):
    body = json.dumps({"order_id": "1", "txn_id": "a", "amount": "50", "product_name": "Tea"}).encode()
    brand.deliver(generic.webhook(body[:-12]))
    brand.send({"order_id": "2", "txn_id": "b", "amount": "5"})
    assert len(brand.failures()) == 1
    brand.deliver(generic.webhook(body))
    assert brand.failures() == []


def test_a_webhook_that_comes_again_with_its_order_id_ends_its_failure(brand):
    brand.send({"order_id": "", "txn_id": "a", "amount": "50"})
    brand.send({"order_id": "1", "txn_id": "a", "amount": "50"})
    assert brand.failures() == []
