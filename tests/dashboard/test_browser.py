"""One visit in a real browser."""

import shutil
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from app.dashboard.site import PAGES
from tests.support import ad_metrics
from tests.support.brand import Brand, eventually, sale
from tests.support.installation import new_database, service_on
from tests.support.processes import ADMIN_KEY
from tests.vendors.sticky import Sticky

PRODUCT, CAMPAIGN = "<img src=x onerror=alert(1)>", "'></canvas><b>\"&amp;"
AMBIGUOUS = b"order_id,customer_id,transaction_at,Paid\nU1,c9,02/03/2026 10:00,12.50\nU2,c8,02/03/2026 11:00,lots\n"
# Keeps whatever a chart writes, since a canvas has no text to read back.
NOTE_DRAWN_TEXT = """
    window.drawn = [];
    const fillText = CanvasRenderingContext2D.prototype.fillText;
    CanvasRenderingContext2D.prototype.fillText = function (text, ...rest) {
        drawn.push(text);
        return fillText.call(this, text, ...rest);
    };
"""


@pytest.fixture
def page(admin):
    """Fails the test on an error in the console, a dialog, or a request to another host."""
    on_path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    base, wrong = f"{str(admin.base_url).rstrip('/')}/", []
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=on_path).new_page(base_url=base)
        page.on("console", lambda message: message.type == "error" and wrong.append(message.text))
        page.on("pageerror", lambda error: wrong.append(error))
        page.on("dialog", lambda dialog: (wrong.append(dialog.message), dialog.dismiss()))
        page.sites = [base, "data:"]
        page.on("request", lambda request: request.url.startswith(tuple(page.sites)) or wrong.append(request.url))
        page.add_init_script(NOTE_DRAWN_TEXT)
        yield page
    assert wrong == []


@pytest.mark.slow
def test_from_signing_in_to_an_explanation_and_an_upload(page, brand, runtime):
    def follow(name, within="body"):
        page.locator(within).get_by_role("link", name=name, exact=True).first.click()
        page.wait_for_load_state()

    def fits_a_phone():
        page.set_viewport_size({"width": 360, "height": 740})
        eventually(lambda: page.evaluate("document.documentElement.scrollWidth") <= 360, 10)
        page.set_viewport_size({"width": 1280, "height": 720})

    upsell = sale("B", "30.00", "2026-03-02T16:00:00Z", product_name=PRODUCT)
    brand.send([sale("A", "1200.50"), upsell, sale("C", "7.00", "2026-03-09T10:00:00Z")])
    spend = ad_metrics.fact(40, 90, account="1:Tea", campaign=f"11:{CAMPAIGN}")
    ad_metrics.store(runtime, brand.add("meta", "meta_ads"), ad_metrics.snapshot("campaign", spend))
    net = page.locator(".headlines .big").first

    page.goto(f"clients/{brand.name}")
    expect(page.get_by_label("Key", exact=True)).to_be_focused()
    page.keyboard.insert_text(runtime.admin_key)
    page.keyboard.press("Enter")
    expect(net).to_have_text("$1,237.50")

    page.get_by_label("From", exact=True).fill("2026-03-01")
    page.get_by_label("To", exact=True).fill("2026-03-03")
    page.get_by_role("button", name="Apply").press("Enter")
    expect(net).to_have_text("$1,230.50")
    assert page.url.endswith(f"/clients/{brand.name}?from=2026-03-01&to=2026-03-03")
    expect(page.locator("#products tbody th")).to_have_text(PRODUCT)
    eventually(lambda: "Mar 2" in page.evaluate("drawn"), 10)
    fits_a_phone()
    with page.expect_download() as download:
        page.get_by_label("Download as CSV: Top upsell products").click()
    assert f"{PRODUCT},1,30.00" in Path(download.value.path()).read_text()

    follow("$30.00", "#classes")
    expect(page.locator("#rows tbody tr")).to_contain_text([PRODUCT])
    fits_a_phone()
    follow("B", "#rows")
    expect(page.locator(".own")).to_contain_text("Order A opened its window 6 hours earlier")
    expect(page.locator(".own circle")).to_have_attribute("cx", "25.00%")
    fits_a_phone()

    follow("Paid acquisition")
    follow("Meta", "#paid")
    expect(page.locator("#paid tbody th a")).to_have_text(CAMPAIGN)
    eventually(lambda: CAMPAIGN in page.evaluate("drawn"), 10)
    fits_a_phone()

    follow("Upload")
    page.locator("#file").set_input_files({"name": "march.csv", "mimeType": "text/csv", "buffer": AMBIGUOUS})
    expect(page.locator("#outcome")).to_contain_text("cannot be read yet")
    page.locator("#columns").get_by_label("Amount paid").select_option(label="Paid (12.50, lots)")
    expect(page.locator("#outcome")).to_contain_text("“Dates: Day first” or “Dates: Month first”")
    page.locator("[name=date_order]").select_option("dmy")
    expect(page.locator("#first-rows")).to_contain_text("Mar 2, 2026, 10:00")
    fits_a_phone()
    assert brand.totals() == "1237.50"
    page.get_by_role("button", name="Import into generic").click()
    expect(page.locator("#outcome")).to_contain_text("1 row written to generic, and 1 could not be read")
    expect(page.locator("#outcome")).to_be_focused()
    assert brand.totals() == "1250.00"

    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()


def test_the_pages_on_checkouts_and_customers_keep_names_as_text(page, brand, runtime):
    named = {"product_name": PRODUCT, "affiliate": CAMPAIGN}
    upsell = sale("B", "30.00", "2026-03-02T10:05:00Z", **named)
    brand.send([sale("A", "50.00", **named), upsell, sale("C", "7.00", "2026-05-09T10:00:00Z", type="rebill")])
    page.set_viewport_size({"width": 360, "height": 740})
    page.goto(f"clients/{brand.name}/funnels?period=all")
    page.get_by_label("Key", exact=True).fill(runtime.admin_key)
    page.keyboard.press("Enter")
    page.get_by_label("Then by").select_option("affiliate")
    page.get_by_role("button", name="Apply").click()
    expect(page.locator("#funnels tbody tr")).to_contain_text([f"{PRODUCT} {CAMPAIGN} 1"])

    for address, shown in [("upsell-paths?period=all", ".flow ul"), ("cohorts?group_by=product", ".legend")]:
        page.goto(f"clients/{brand.name}/{address}")
        expect(page.locator(shown)).to_contain_text(PRODUCT)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
    eventually(lambda: "Day 60" in page.evaluate("drawn"), 10)

    page.get_by_role("link", name="Risk").click()
    page.get_by_label("Threshold, %").fill("0.75")
    page.get_by_role("button", name="Save").click()
    expect(page.locator(".headlines")).to_contain_text("0.75%")


def test_from_no_client_to_a_right_report_without_a_terminal(page, admin, runtime, stack, unpaced):
    def press(name, role="button"):
        page.get_by_role(role, name=name, exact=True).press("Enter")

    def fill(**values):
        for label, value in values.items():
            page.get_by_label(label, exact=True).fill(value)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360

    crm = stack.enter_context(Sticky())
    sold_at = datetime.now(UTC) - timedelta(days=3)
    crm.sell(sold_at, "50.00")
    upsell = crm.sell(sold_at + timedelta(minutes=2), "20.00")
    page.set_viewport_size({"width": 360, "height": 740})
    page.goto("")
    fill(Key=runtime.admin_key)
    press("Sign in")
    press("Add a client", "link")
    fill(Name="soapworks")
    press("Add the client")
    press("Sticky.io", "link")
    page.get_by_text("More settings").press("Enter")
    login = {"App key": "soapworks", "Username": crm.credentials["username"], "Password": "a wrong one"}
    fill(**login, **{"Webhook secret": crm.secret, "API address": crm.url})
    press("Connect")
    expect(page.locator("#checked.danger")).to_be_visible()

    fill(Password=crm.credentials["password"])
    press("Save")
    expect(page.locator("#checked")).to_contain_text("The credentials work")
    expect(page.get_by_label("Webhook address")).to_have_value(
        f"{admin.base_url}/v1/webhooks/soapworks/sticky".replace("//v1", "/v1")
    )
    Brand(admin, "soapworks", "sticky").deliver(crm.webhook(upsell))
    expect(page.locator("#live div", has_text="Last webhook")).not_to_contain_text("None yet")
    press("Load the history")
    press("Go to the overview", "link")
    expect(page.locator(".headlines .big").nth(2)).to_have_text("$20.00")
    expect(page.locator(".headlines .big").first).to_have_text("$70.00")


def test_words_are_explained_from_drop_downs_and_the_import_is_undone(page, brand, runtime):
    content = b"Order No,Date,Total,Status\n1,2026-03-02 10:00,10,open\n2,2026-03-02 11:00,20,held\n"
    page.goto(f"clients/{brand.name}/upload")
    page.locator("[name=key]").fill(runtime.admin_key)
    page.get_by_role("button", name="Sign in").click()
    page.locator("#file").set_input_files({"name": "march.csv", "mimeType": "text/csv", "buffer": content})
    expect(page.locator("#words")).to_contain_text("1 line, $20.00")
    page.get_by_label("Status: open").select_option(label="Paid")
    expect(page.locator("#words small")).to_have_count(1)
    page.get_by_label("Status: held").select_option(label="Not paid yet")
    expect(page.locator("#changes")).to_contain_text("+$10.00")
    page.get_by_role("button", name="Import into generic").click()
    expect(page.locator("#outcome")).to_contain_text("2 rows written")
    assert brand.totals() == "10.00"

    page.goto(f"clients/{brand.name}/upload")
    page.evaluate("window.confirm = () => true")
    page.get_by_role("button", name="Undo").click()
    expect(page.get_by_role("heading", name="The undo finished")).to_be_visible()
    assert brand.totals() == "0.00"


def test_progress_survives_a_dropped_connection(page, brand, runtime):
    job = brand.load("order_id,amount\n1,5\n")
    page.goto(f"clients/{brand.name}/jobs/{job['id']}")
    page.locator("[name=key]").fill(runtime.admin_key)
    page.get_by_role("button", name="Sign in").click()
    expect(page.get_by_role("heading", name="The import finished")).to_be_visible()
    # The page is put back to where it follows the job, with a network that is down.
    page.evaluate("""async () => {
        window.online = window.fetch;
        window.fetch = () => Promise.reject(new TypeError("offline"));
        const shown = document.querySelector("#result");
        shown.replaceChildren();
        shown.dataset.follow = location.pathname;
        const script = document.querySelector("script[src$='dashboard.js']").src;
        (await import(new URL("jobs.js", script))).follow(shown);
    }""")
    expect(page.locator("#result")).to_contain_text("The connection was lost")
    page.evaluate("() => { window.fetch = window.online }")
    expect(page.get_by_role("heading", name="The import finished")).to_be_visible()


# Marks what can be operated, and lists whatever has no name, or is in a table that must not need sideways scrolling.
FIND_FLAWS = """() => {
    const all = "a[href], button, summary, select, textarea, input:not([type=hidden])";
    window.unreached = new Set([...document.querySelectorAll(all)].filter((node) => node.checkVisibility()));
    window.unmarked = [];
    addEventListener("focusin", ({ target }) => {
        unreached.delete(target);
        if (getComputedStyle(target).outlineStyle === "none") unmarked.push(target.outerHTML);
    });
    const isNamed = (node) => node.textContent.trim() || node.ariaLabel || node.labels?.length;
    const tables = [...document.querySelectorAll("#differences, #connectors, #days, #clients, #changes")];
    const cut = tables.filter((node) => node.offsetWidth > node.parentElement.offsetWidth + 1);
    return [...[...unreached].filter((node) => !isNamed(node)), ...cut].map((node) => node.outerHTML.slice(0, 200));
}"""


@pytest.mark.slow
def test_every_page_works_by_keyboard_and_fits_a_phone(page, runtime, stack):
    service = stack.enter_context(service_on(stack.enter_context(closing(new_database(runtime))), runtime.settings))
    brand = Brand.create(service, "a-client-with-a-name-that-is-much-too-long-for-a-phone")
    brand.send([sale("A", "1200.50"), sale("B", "30.00", "2026-03-02T16:00:00Z"), sale("C", "much")])
    site = str(service.base_url).rstrip("/")
    page.sites.append(site)
    page.set_viewport_size({"width": 360, "height": 740})
    page.goto(site)
    page.keyboard.insert_text(ADMIN_KEY)
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="All clients")).to_be_visible()
    paths = [route.path for module in PAGES for route in module.router.routes if "GET" in route.methods]
    names = {"client": brand.name, "connector": "generic", "vendor": "stripe", "id": brand.replay()["id"]}
    days = "?from=2026-03-02&to=2026-03-04"
    queries = {"order": "?order_id=A", "": days, "{client}": days, "reconciliation": days, "changes": days}
    queries["ad-sales"] = "?ad=1&touch=last"
    brand.add("tracker", "hyros", role="evidence")
    leaving = Brand.create(service, "leaving")
    deletion = leaving.finish(service.delete(leaving.path, params={"confirm": "leaving"}))
    paths[paths.index("/deletions/{id}")] = f"/deletions/{deletion['id']}"
    # The sign-in page was used above.
    for path in set(paths) - {"/clients/{rest:path}", "/sign-in"}:
        assert page.goto(site + path.format(**names) + queries.get(path.rpartition("/")[2], "")).ok, path
        assert page.evaluate(FIND_FLAWS) == [], path
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, path
        # A date field has four stops, so one round is not always enough.
        for _ in range(20):
            left = page.evaluate("unreached.size")
            if not left:
                break
            for _ in range(left):
                page.keyboard.press("Tab")
        assert page.evaluate("[...[...unreached].map((node) => node.outerHTML), ...unmarked]") == [], path
