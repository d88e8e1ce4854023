"""Erasing a buyer and deleting accounts, on a store of their own: the shared one's merges are stopped."""

import base64
import io
import json
import re
import zipfile
from contextlib import closing, suppress
from datetime import UTC, datetime
from itertools import count

import pytest
from cryptography.exceptions import InvalidTag

from app.cli.commands import deleting
from app.errors import StorageUnavailable
from app.ledger.accounts import ConnectorAddress
from app.ledger.identity import hash_customer_id, hash_email
from app.store.tables.registry import TABLES
from tests.dashboard.pages import Visitor, words
from tests.support import commands
from tests.support.brand import Brand, eventually, ok, sale
from tests.support.installation import new_database, service_on
from tests.support.processes import ADMIN_KEY
from tests.vendors import generic, shopify
from tests.vendors.checkout_champ import CheckoutChamp

FILE = """order_id,txn_id,customer_id,email,transaction_at,amount
F1,1,{id},{email},2026-03-02 11:00,{amount}
F2,1,bystander,bystander@example.com,2026-03-02 11:00,8.00
"""
CLASSES = ("order_id", "txn_id", "transaction_class", "upsell_sequence", "net_value")
_numbers = count()


@pytest.fixture(scope="module")
def service(runtime):
    with closing(new_database(runtime)) as db, service_on(db, runtime.settings) as admin:
        yield admin


@pytest.fixture(autouse=True)
def emptied(service):
    """Each mutation and each backup goes through all that earlier tests have left."""
    for table in TABLES.keys() - {"installation"}:
        service.runtime.store.db.execute(f"TRUNCATE TABLE {table}")


@pytest.fixture
def brand(service):
    return Brand.create(service, f"leaver-{next(_numbers)}x")


@pytest.fixture
def buyer():
    number = next(_numbers)
    return {"id": f"buyer-{number}x", "email": f"Erased.{number}@example.com"}


def read_everything(service):
    """Every table and a new backup as text, with all that is encrypted in them decrypted."""
    store = service.runtime.store
    texts = [row for table in TABLES for row in store.db.select_column(str, f"SELECT toString(tuple(*)) FROM {table}")]
    backup = zipfile.ZipFile(io.BytesIO(service.get("/v1/backup").content))
    texts += [backup.read(name).decode() for name in backup.namelist()]
    for sealed in set(re.findall(r"[A-Za-z0-9+/]{40,}=*", " ".join(texts))):
        with suppress(ValueError, InvalidTag):
            texts.append(store.keyring.decrypt(base64.b64decode(sealed)).decode(errors="replace"))
    return " ".join(texts).lower()


def find_traces(service, buyer):
    key = service.runtime.store.keyring.identity_key
    traces = [buyer["email"].lower(), buyer["id"], hash_email(key, buyer["email"]), hash_customer_id(key, buyer["id"])]
    mutations = service.runtime.store.db.select_column(str, "SELECT command FROM system.mutations")
    everything = " ".join([read_everything(service), *mutations])
    return [trace for trace in traces if trace in everything]


def erase(brand, **buyer):
    job = brand.finish(brand.http.post(f"{brand.path}/erasures", json=buyer))
    assert job["error"] is None
    return job


def delete(brand, path, name):
    assert brand.finish(brand.http.delete(path, params={"confirm": name}))["error"] is None


def fail_once_at(monkeypatch, db, step):
    """Cut off the work just after its nth change in place, as a kill would."""
    execute, steps = db.execute, count(1)

    def execute_then_fail(sql, /, **parameters):
        execute(sql, **parameters)
        if sql.startswith("ALTER") and next(steps) == step:
            raise StorageUnavailable("killed")

    monkeypatch.setattr(db, "execute", execute_then_fail)


def sell(brand, buyer):
    own = {"customer": buyer["id"], "email": buyer["email"]}
    brand.send([sale("A", "50.00", **own), sale("other", "3.00", customer="bystander")])
    brand.send(sale("B", "20.00", "2026-03-02T10:05:00Z", **own), sale("B", "5.00", customer=None, type="refund"))


@pytest.mark.parametrize(("field", "given"), [("email", "email"), ("customer_id", "id")])
def test_an_erasure_leaves_no_trace_and_keeps_the_money_and_the_classes(service, brand, buyer, field, given):
    sell(brand, buyer)
    for amount in ("6.00", "7.00"):
        upload = brand.load(FILE.format(amount=amount, **buyer))
    other = brand.add("other", role="revenue")
    other.send(sale("guest", "9.00", customer=None, email=buyer["email"]))
    other.send(sale("unread", "much", customer=None, email=buyer["email"]), sale("kept", "x", customer="bystander"))
    alias = brand.rows("customer_identity_sha", order_id="A")[0]
    brand.replay(customer=alias)
    ok(brand.http.put(brand.connector_path, json={"options": {"real_identities": [alias]}}))
    brand.settle()
    before, since = brand.rows(*CLASSES), datetime.now(UTC).isoformat()
    assert len(find_traces(service, buyer)) == 4

    assert erase(brand, **{field: buyer[given].upper() if field == "email" else buyer[given]})["warnings"] == []
    brand.settle()
    assert find_traces(service, buyer) == []
    assert alias not in read_everything(service)
    assert brand.replay(full=True)["rows_written"] == 0
    assert brand.rows(*CLASSES) == before
    assert brand.get("changes", since=since)["items"] == []
    assert brand.rows("email_sha", order_id="F2") != [None]
    assert '"kept"' in read_everything(service)

    brand.finish(brand.http.delete(f"{brand.path}/imports/{upload['id']}"))
    assert brand.rows("net_value", "transaction_class", "email_sha", order_id="F1") == [("6.00", "upsell", None)]
    assert find_traces(service, buyer) == []


def test_the_same_orders_do_not_bring_the_buyer_back_even_after_a_clear(brand, buyer):
    def read_hashes():
        return {found for row in brand.rows("customer_identity_sha", "email_sha") for found in row}

    sell(brand, buyer)
    brand.load(FILE.format(amount="6.00", **buyer))
    before = brand.rows(*CLASSES)
    erase(brand, email=buyer["email"])
    erased = read_hashes()
    for _ in range(2):
        brand.load(FILE.format(amount="6.00", **buyer))
        sell(brand, buyer)
        assert (read_hashes(), brand.rows(*CLASSES)) == (erased, before)
        delete(brand, f"{brand.connector_path}/data", "generic")


@pytest.mark.slow
@pytest.mark.parametrize("step", [1, 2, 4])
def test_an_erasure_that_is_cut_off_finishes_with_the_same_result(service, brand, buyer, monkeypatch, step):
    sell(brand, buyer)
    before = brand.rows(*CLASSES)
    fail_once_at(monkeypatch, service.runtime.store.db, step)
    erase(brand, email=buyer["email"])
    assert find_traces(service, buyer) == []
    assert (brand.replay(full=True)["rows_written"], brand.rows(*CLASSES)) == (0, before)


def test_an_id_that_two_connectors_gave_to_different_people_needs_its_connector(brand):
    brand.send(sale("A", "5", customer="17", email="one@example.com"))
    brand.add("other", role="revenue").send(sale("A", "5", customer="17", email="two@example.com"))
    assert brand.http.post(f"{brand.path}/erasures", json={"customer_id": "17"}).status_code == 409
    erase(brand, customer_id="17", connector="other")
    assert brand.rows("customer_identity_source") == ["customer_id", "erased"]
    assert "No stored sale" in erase(brand, email="nobody@example.com")["warnings"][0]
    assert brand.http.post(f"{brand.path}/erasures", json={"email": " "}).status_code == 422


def test_shopify_erases_by_itself_and_its_other_notices_wait_for_the_operator(service, buyer):
    shop = Brand.create(service, "redacting", "shopify")
    order = shopify.order("10.00", shopify.line(1, "10.00"), email=buyer["email"])
    shop.deliver(shopify.webhook("orders/paid", order))
    notice = {"shop_id": 1, "shop_domain": "tea.myshopify.com"}
    about = notice | {"customer": {"id": 7, "email": buyer["email"], "phone": None}}
    shop.deliver(shopify.webhook("customers/data_request", about | {"orders_requested": [order["id"]]}))
    shop.deliver(shopify.webhook("customers/redact", about | {"orders_to_redact": [order["id"]]}))
    assert find_traces(service, buyer) == []
    shop.deliver(shopify.webhook("orders/updated", order | {"email": None, "contact_email": None, "customer": None}))
    assert shop.totals("initial_revenue") == ["10.00"]
    shop.deliver(shopify.webhook("shop/redact", notice))
    first, second = shop.health()["requests"]
    assert str(order["id"]) in first["text"]
    assert "Delete the connector" in second["text"]
    ok(shop.http.delete(f"{shop.path}/requests/{first['id']}"))
    assert (shop.health()["requests"], shop.health()["status"]) == ([second], "ok")


def fill(brand, stack):
    """Give a connector something in most tables."""
    vendor = stack.enter_context(CheckoutChamp())
    access = {"base_url": vendor.url, "credentials": vendor.credentials, "pull_every": 0}
    champ = brand.add(f"champ-{next(_numbers)}x", "checkout_champ", role="revenue", **access)
    sold = [vendor.sell(datetime(2026, 5, day, 16, tzinfo=UTC), "10.00", customer=day) for day in (1, 2)]
    champ.pull("2026-05-01", "2026-05-02")
    vendor.delete(sold[0])
    champ.pull("2026-05-01", "2026-05-02")
    champ.load(f"order_id,amount\n{champ.connector}-order,5\n2,much\n", legacy=True)
    champ.post(b"{}", {})
    ok(brand.http.put(brand.path, json={"attribution_connector": champ.connector}))
    return champ


@pytest.mark.parametrize("step", [None, 4])
def test_a_deleted_connector_leaves_nothing_and_its_neighbour_is_whole(service, brand, stack, monkeypatch, step):
    brand.send(sale("A", "7.00"))
    champ = fill(brand, stack)
    refusal = service.delete(champ.connector_path, params={"confirm": brand.name}).json()
    assert (refusal["code"], "3 ledger rows worth 25.00 USD" in refusal["detail"]) == ("needs_confirming", True)
    fail_once_at(monkeypatch, service.runtime.store.db, step)
    delete(brand, champ.connector_path, champ.connector)
    assert champ.connector not in read_everything(service)
    assert service.runtime.store.db.select_column(int, "SELECT count() FROM absences") == [0]
    assert brand.totals() == "7.00"
    assert brand.add(champ.connector, role="revenue").totals() == "7.00"


@pytest.mark.slow
@pytest.mark.parametrize("step", [None, 3])
def test_a_deleted_client_leaves_nothing_and_its_keys_end(service, brand, buyer, stack, monkeypatch, step):
    neighbour = Brand.create(service, f"stayer-{next(_numbers)}")
    neighbour.send(sale("A", "7.00"))
    sell(brand, buyer)
    fill(brand, stack)
    erase(brand, customer_id="bystander")
    key = ok(service.post(f"{brand.path}/keys"))["key"]
    fail_once_at(monkeypatch, service.runtime.store.db, step)
    delete(brand, brand.path, brand.name)
    assert brand.name not in read_everything(service)
    assert find_traces(service, buyer) == []
    assert brand.post(*generic.webhook(sale("late", "1"))).status_code in (200, 404)
    eventually(lambda: brand.name not in read_everything(service))
    assert Brand.create(service, brand.name).totals() == "0.00"
    assert service.get(brand.path, headers={"Authorization": f"Bearer {key}"}).status_code == 401
    assert neighbour.totals() == "7.00"


def test_a_name_cannot_be_taken_again_until_its_data_has_gone(service, brand):
    leases = service.runtime.dispatcher.context.leases
    with leases.hold(f"pull:{ConnectorAddress(brand.name, 'generic')}"):
        deletion = service.delete(brand.path, params={"confirm": brand.name})
        eventually(lambda: service.get(brand.path).status_code == 404)
        assert service.put(brand.path).status_code == 409
    brand.finish(deletion)
    assert service.put(brand.path).status_code == 200


def test_the_pages_and_the_commands_ask_for_the_name(service, brand, buyer, monkeypatch):
    sell(brand, buyer)
    brand.add("other", role="revenue")
    home = f"/clients/{brand.name}"
    with closing(Visitor(service, ADMIN_KEY)) as owner:
        refused = owner.submit(f"{home}/erase", email=buyer["email"])
        assert (refused.status_code, buyer["email"] in refused.text) == (422, True)
        job = owner.submit(f"{home}/erase", email=buyer["email"], confirm=brand.name).headers["location"]
        eventually(lambda: "The erasure finished" in owner.page(job))
        arguments = "erase", "--client", brand.name, "--customer-id", "bystander"
        assert "is erased" in commands.run(deleting, monkeypatch, service, *arguments).output
        assert set(brand.rows("customer_identity_source")) == {"erased", "sale"}
        arguments = "delete", "--client", brand.name, "--connector", "other"
        assert "other is deleted" in commands.run(deleting, monkeypatch, service, *arguments, typed="other\n").output
        assert "4 ledger rows worth 68.00 USD" in words(owner.page(f"{home}/delete"))
        assert owner.submit(f"{home}/delete", confirm="yes").status_code == 422
        job = owner.submit(f"{home}/delete", confirm=brand.name).headers["location"]
        eventually(lambda: "The deletion finished" in owner.page(job))
    assert service.get(brand.path).status_code == 404


def test_an_id_erases_its_own_ga4_visitor_and_no_stranger_whose_parameter_is_alike(service):
    brand = Brand.create(service, "analytics", "ga4")
    visits = [(f"visitor-{n}", "2" if n == 0 else None) for n in range(3)]
    counted = [{"key": "ga_session_number", "value": {"int_value": "2"}}]
    events = [
        {
            "event_name": "purchase",
            "event_timestamp": 1_772_445_600_000_000 + n,
            "user_pseudo_id": visitor,
            "user_id": user,
            "event_params": counted,
            "ecommerce": {"transaction_id": f"T{n}", "purchase_revenue": 10},
        }
        for n, (visitor, user) in enumerate(visits)
    ]
    content = "\n".join(map(json.dumps, events))
    brand.load(content)
    erase(brand, customer_id="2")
    assert brand.rows("customer_identity_source") == ["erased", "user_pseudo_id", "user_pseudo_id"]
    key = service.runtime.store.keyring.identity_key
    assert hash_customer_id(key, "visitor-0") not in read_everything(service)
    assert (brand.load(content)["rows_written"], brand.totals("initial_revenue")) == (0, ["30.00"])


def test_customers_who_share_an_erased_placeholder_stay_apart(brand):
    def write(amount):
        lines = (f"{n},1,c{n},none@example.com,2026-03-02 10:{n:02},{amount}\n" for n in range(22))
        return FILE.partition("\n")[0] + "\n" + "".join(lines)

    brand.load(write("10.00"))
    second = brand.load(write("11.00"))
    erase(brand, email="none@example.com")
    brand.finish(brand.http.delete(f"{brand.path}/imports/{second['id']}"))
    assert brand.totals("initial_revenue") == ["220.00"]
    delete(brand, f"{brand.connector_path}/data", "generic")
    brand.load(write("10.00"))
    assert brand.totals("initial_revenue") == ["220.00"]
    assert set(brand.rows("email_sha")) == {None}


def test_a_later_refund_in_another_order_does_not_name_the_buyer_again(brand, buyer):
    own = {"customer": buyer["id"], "email": buyer["email"]}
    brand.send(sale("A", "50.00", txn_id="T1", **own), sale("B", "5.00", customer="second-id", email=buyer["email"]))
    erase(brand, customer_id=buyer["id"])
    brand.send(sale("R", "5.00", type="refund", parent_txn_id="T1", **own))
    brand.load(f"order_id,txn_id,parent_txn_id,email,amount\nS,1,T1,{buyer['email']},-2.00\n")
    assert brand.rows("customer_identity_source", "email_sha") == [("erased", None)] * 2 + [("sale", None)] * 2


def test_a_retry_says_what_went_with_an_erasure(brand, buyer):
    brand.load(FILE.format(amount="much", **buyer))
    erase(brand, email=buyer["email"])
    job = brand.retry()
    assert (job["error"], len(brand.failures())) == (None, 1)
    assert "import them again" in job["warnings"][0]


def test_a_trackers_sales_do_not_begin_to_count_when_its_cart_is_deleted(brand):
    tracker = brand.add("tracker", "ga4")
    tracker.load("order_id,amount\n1,5\n", legacy=True)
    delete(brand, brand.connector_path, "generic")
    assert ok(brand.http.put(tracker.connector_path, json={"paused": True}))["role"] == "evidence"
