"""Paid acquisition, Sync Health and uploads."""

import re
from datetime import UTC, datetime

from app.routers.common.schemas import ZONES
from tests.connectors.contract import NOON
from tests.dashboard.pages import fields, link, words
from tests.support.brand import Brand, eventually, sale
from tests.vendors.checkout_champ import CheckoutChamp
from tests.vendors.hyros_attribution import Ad, Attributing

MAY = {"start": "2026-05-01", "end": "2026-05-31"}


def outcome(owner, reply):
    assert reply.status_code == 303, words(reply.text)
    return words(eventually(lambda: "data-follow" not in (page := owner.page(reply.headers["location"])) and page))


def test_a_platform_leads_down_to_an_ad_and_its_sales(connect, owner):
    with Attributing() as hyros:
        hyros.credit(hyros.add(NOON, "50.00", order_id="mine"), Ad("31"))
        hyros.credit(hyros.add(NOON, "20.00", customer=2, order_id="other"), Ad("33", "22", "12"))
        (brand := connect(hyros)).pull()
    page = owner.page(f"/clients/{brand.name}/paid")
    why = brand.get("reports/paid-acquisition")["totals"]["unavailable"]["spend"]
    assert "Credited by HYROS $70.00" in words(page)
    assert why.partition(". ")[0] in words(page)
    for name in ("Meta", "name of 11", "name of 21"):
        page = owner.page(link(page, name))
    assert "known for the whole client only" in page
    assert "All platforms Meta name of 11 name of 21" in words(page)
    sales = owner.page(link(page, "name of 31"))
    assert "$50.00" in sales
    assert "$20.00" not in sales
    assert "Order mine" in owner.page(link(sales, "mine"))


def test_northbeam_is_labelled_attribution_only(brand, owner):
    brand.add("northbeam", "northbeam")
    assert "Credited by Northbeam (attribution-only)" in owner.page(f"/clients/{brand.name}/paid")
    assert "Attribution only" in owner.page(f"/clients/{brand.name}/health")


def test_a_failure_is_in_sight_downloads_and_can_be_retried(brand, owner):
    brand.send([sale("a", "5"), sale("b", "much")])
    overview = owner.page(f"/clients/{brand.name}")
    assert "generic is failing" in overview
    assert "Unreadable 1" in words(overview)
    health = owner.page(link(overview, "See Sync Health"))
    (failure,) = brand.failures()
    assert failure["cause"] in words(health)
    assert "Retry failures" in health
    (line,) = owner.csv(f"/clients/{brand.name}/health", "failures", connector="generic")
    assert line["Order"] == "b"
    assert "The retry finished" in outcome(owner, owner.submit(f"/clients/{brand.name}/connectors/generic/retry"))
    assert "Dismiss" in owner.page(f"/clients/{brand.name}/health")
    owner.submit(f"/clients/{brand.name}/connectors/generic/dismiss")
    assert brand.failures() == []


def test_a_held_removal_is_confirmed_only_as_it_was_seen(connect, owner):
    with CheckoutChamp() as vendor:
        orders = [vendor.sell(datetime(2026, 5, 5, 16, i, tzinfo=UTC), "1.00", customer=i + 1) for i in range(14)]
        (brand := connect(vendor)).pull(**MAY)
        for order in orders[:11]:
            vendor.delete(order)
        brand.pull(**MAY)
        home = f"/clients/{brand.name}"
        (day,) = (row for row in owner.csv(f"{home}/reconciliation", f"summary-{brand.connector}") if row["Note"])
        assert (day["Day"], day["Difference"]) == ("2026-05-05", "-11.00")
        reconciliation = owner.page(f"{home}/reconciliation")
        assert reconciliation.index("own report differs on 1 day") < reconciliation.index("Order totals")
        again = owner.submit(f"{home}/connectors/{brand.connector}/pull", day=fields(reconciliation)["day"])
        assert "Their removal is held" in outcome(owner, again)

        actions, seen = f"{home}/connectors/{brand.connector}", fields(owner.page(f"{home}/health"))["seen"]
        assert owner.submit(f"{actions}/confirm", seen="an-earlier-hold").status_code == 409
        assert orders[0] in owner.page(f"{home}/health")
        held = owner.get(f"{home}/health", params={"csv": "held", "connector": brand.connector})
        assert [line.split(",")[1] for line in held.text.splitlines()[1:]] == orders[:11]
        assert brand.totals() == "14.00"
        assert "The pull finished" in outcome(owner, owner.submit(f"{actions}/confirm", seen=seen))
        assert (brand.totals(), brand.health()["status"]) == ("3.00", "ok")
        vendor.fault = "refused"
        assert "The pull failed" in outcome(owner, owner.submit(f"{actions}/pull"))
        assert "Pull again" in owner.page(f"{home}/health")


def test_an_import_that_needs_a_decision_names_the_forms_option(brand, owner):
    def send(lines, **options):
        return outcome(owner, owner.upload("import", f"order_id,product_id,amount\n{lines}", brand.name, **options))

    assert "2 rows written" in send("a,tea,1\na,pot,2\n")
    refusal = send("a,tea,1\n")
    assert "“Missing lines: Remove them”." in refusal
    assert "absent" not in refusal
    send("a,tea,1\n", absent="remove")
    assert brand.totals() == "1.00"


def test_a_file_makes_its_client_and_connector_but_its_preview_does_not(admin, owner):
    content, settings = "order_id,amount\na,1.25\n", {"client_timezone": "Europe/Paris", "client_currency": "EUR"}
    shown = words(owner.upload("preview", content, "dropped", **settings).text)
    assert "makes the client dropped" in shown
    assert "€1.25" in shown
    assert "counted twice" not in shown
    assert owner.upload("import", "colour\nred\n", "dropped").status_code == 422
    assert "and no spaces" in owner.upload("import", content, "Dropped Ltd").text
    assert admin.get("/v1/clients/dropped").status_code == 404
    assert "1 row written to generic" in outcome(owner, owner.upload("import", content, "dropped", **settings))
    made = admin.get("/v1/clients/dropped").json()
    assert (made["timezone"], made["currency"]) == ("Europe/Paris", "EUR")


def test_the_upload_form_suggests_only_time_zones_that_it_accepts(owner):
    datalist = re.search(r'<datalist id="zones">.*?</datalist>', owner.page("/upload"))[0]
    assert set(re.findall(r'value="(.*?)"', datalist)) == ZONES


def test_a_second_cart_is_asked_for_its_role_and_a_file_finds_its_vendors_connector(admin, owner):
    shop, sent = Brand.create(admin, "two-carts", "shopify"), ("order_id,amount\na,1\n", "two-carts")
    assert 'name="role"' in owner.upload("preview", *sent).text
    refusal = owner.upload("import", *sent)
    assert refusal.status_code == 422
    assert "counted twice" in refusal.text
    assert "--role" not in refusal.text
    outcome(owner, owner.upload("import", *sent, role="evidence"))
    assert shop.get("connectors/generic")["role"] == "evidence"
    assert 'name="role"' not in owner.upload("preview", *sent).text
    shop.add("phone", role="revenue")
    assert "Import into generic" in owner.upload("preview", *sent).text
    Brand.create(admin, "two-tills", "shopify").add("till", role="revenue").add("phone", role="revenue")
    assert "phone and till could each take this file" in owner.upload("preview", sent[0], "two-tills").text
    assert "Import into phone" in owner.upload("preview", *sent, into="phone").text


def test_an_ad_file_shows_its_spend_and_days_and_leads_to_them(brand, owner):
    content = "Day,Campaign name,Campaign ID,Amount spent (USD)\n2026-03-02,Tea,11,4.00\n2026-03-05,Tea,11,6.50\n"
    shown = words(owner.upload("preview", content, brand.name).text)
    assert "$10.50" in shown
    assert "covers Mar 2, 2026 to Mar 5, 2026" in shown
    job = owner.upload("import", content, brand.name)
    outcome(owner, job)
    assert link(owner.page(job.headers["location"]), "Go to Paid acquisition").endswith("from=2026-03-02&to=2026-03-05")
