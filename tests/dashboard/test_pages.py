import re
from decimal import Decimal

import pytest

from tests.dashboard.pages import amount, link, links, words
from tests.reports.test_reconciliation import write
from tests.support import ad_metrics
from tests.support.brand import Brand, sale
from tests.support.rows import row

DAYS = {"from": "2026-03-31", "to": "2026-04-01"}
HOME = "/clients/pages"


@pytest.fixture(scope="module")
def books(admin):
    """Each amount is a power of two and a cent, so a sum names its rows. The pot is sold both ways."""
    brand = Brand.create(admin, "pages", timezone="America/New_York")
    pot = {"product_id": "pot", "product_name": "=Pot"}
    brand.send(
        [
            sale("a", "2048.01", "2026-03-31 23:30", **pot),
            sale("a", "1024.01", "2026-03-31 23:30", txn_id="2"),
            sale("b", "512.01", "2026-04-01 00:10", txn_id="b1", **pot),
            sale("c", "256.01", "2026-04-01 09:00", "c2"),
            sale("d", "128.01", "2026-04-01 09:00", None, type="upsell"),
            sale("e", "64.01", "2026-04-01 09:00", "c3", type="rebill"),
            sale("f", "32.01", "2026-04-01 09:00", None),
            sale("a", "16.01", "2026-04-01 10:00", txn_id="r", type="refund", parent_txn_id="1"),
            sale("b", "8.01", "2026-04-01 10:00", txn_id="r", type="refund", parent_txn_id="b1"),
            sale("e", "4.01", "2026-04-01 10:00", "c3", type="chargeback"),
            sale("g", "2.01", None),
            sale("h", "1000", "2026-03-29 09:00", "c4"),
            sale("i", "70", "2026-04-01 10:00", "c5", currency="EUR"),
            sale("j", "90", "2026-04-01 09:00", status="declined"),
        ]
    )
    brand.add("tracker", role="evidence").send(sale("a", "5000", "2026-04-01 09:00"))
    return brand


def test_the_headlines_are_the_apis_against_the_previous_period(books, owner):
    assert books.totals("net_revenue", "take_rate", "unique_orders", **DAYS) == ["4036.04", 0.5, 6]
    shown = words(owner.page(HOME, **DAYS))
    for expected in ("$4,036.04 +303.6% from $1,000.00", "Take rate 50.0% +50.0 pts from 0.0%", "Orders 6 +500.0%"):
        assert expected in shown
    assert "Net revenue $5,000.00" in words(owner.page(HOME, **DAYS, connector="tracker"))
    assert "Net revenue €70.00" in words(owner.page(HOME, **DAYS, connector="", currency="EUR"))


@pytest.mark.slow
def test_every_amount_is_the_sum_of_the_rows_that_it_links_to(books, owner):
    pages = owner.page(HOME, **DAYS) + owner.page(HOME, period="all") + owner.page(f"{HOME}/reconciliation", **DAYS)
    figures = {(href, amount(text)) for href, text in links(pages) if "/rows?" in href and re.search(r"[$€]", text)}
    # Those of checkouts are averages.
    figures = {(href, shown) for href, shown in figures if shown and "checkout=" not in href}
    assert len(figures) > 40
    for href, shown in figures:
        assert sum(map(amount, re.findall(r'<dd class="big">(.*?)</dd>', owner.page(href)))) == shown, href


def test_an_upsell_product_is_net_of_its_own_refunds_and_downloads_as_text(books, owner):
    columns = "Product", "Sold", "Amount", "Reversed", "Net", "Currency"
    assert [[row[name] for name in columns] for row in owner.csv(HOME, "products", **DAYS)] == [
        ["'=Pot", "1", "512.01", "-8.01", "504.00", "USD"],
        ["No product named", "1", "128.01", "0.00", "128.01", "USD"],
    ]


@pytest.mark.parametrize(
    ("path", "table", "column"),
    [
        (HOME, "revenue", "Net"),
        (HOME, "classes", "Amount"),
        (f"{HOME}/reconciliation", "days", "Ledger"),
        (f"{HOME}/changes", "changes", "Difference"),
        (f"{HOME}/changes", "causes", "Difference"),
    ],
)
@pytest.mark.parametrize("days", [DAYS, {"period": "all"}])
def test_a_download_adds_up_to_net_revenue(books, owner, path, table, column, days):

    expected = books.totals(**(DAYS if days is DAYS else {}))
    assert sum(Decimal(row[column]) for row in owner.csv(path, table, **days)) == Decimal(expected)


def test_rows_come_in_pages_and_download_whole(books, owner):
    first = owner.page(f"{HOME}/rows", period="all", limit=10)
    second = owner.page(link(first, "Next page"))
    assert [page.count('scope="row"') for page in (first, second)] == [10, 4]
    assert "Next page" not in second
    fields = books.http.get(f"{books.path}/transactions?format=csv").text.splitlines()
    assert all(map(str.endswith, owner.page(link(second, "CSV")).splitlines(), fields))
    assert len(owner.page(link(second, "CSV")).splitlines()) == len(fields)


def test_all_clients_shows_each_in_a_row(books, owner):
    (ours,) = [row for row in owner.csv("/", "clients", **DAYS) if row["Client"] == "pages"]
    assert [ours[name] for name in ("Net revenue", "Take rate", "Sync Health")] == ["4036.04", "0.5", "Healthy"]
    assert ours["Note"] == "Besides €70.00"


def test_a_client_whose_sales_are_years_old_opens_on_them(brand, owner):
    brand.send([sale("a", "7", "2009-12-01 10:00"), sale("b", "5", "2011-12-09 10:00")])
    shown = words(owner.page(f"/clients/{brand.name}/"))
    assert "Dec 9, 2011, the last 30 days with sales" in shown
    assert "Net revenue $5.00" in shown
    assert "There are sales from Dec 1, 2009 to Dec 9, 2011" in owner.page(f"/clients/{brand.name}", **DAYS)
    months = owner.csv(f"/clients/{brand.name}", "revenue", **{"from": "0001-01-01", "to": "9999-12-31"})
    assert (len(months), months[0]["Net"], months[-1]["Net"]) == (25, "7.00", "5.00")


def test_an_explanation_keeps_a_refund_out_of_the_window(books, owner):
    _, window, outside = owner.page(f"{HOME}/order", order_id="b", connector="generic").split('class="card stretch"')
    assert re.findall(r'<circle cx="(.*?)"', window) == ["0.00%", "0.00%", "2.78%"]
    assert "Refund" not in window
    assert "It reverses transaction b1" in outside


def test_an_order_that_misses_its_total_leads_to_its_explanation(brand, owner, runtime):
    short = row("short", "1", "30", order_total=Decimal(50), client=brand.name, connector=brand.connector)
    write(runtime, brand, short)
    page = owner.page(f"/clients/{brand.name}/reconciliation")
    assert "Unexplained $20.00" in words(page)
    assert [href for href, text in links(page) if text == "$50.00" and "/rows?" in href] == []
    assert "1 row worth 30.00 USD" in owner.page(link(page, "short"))


def test_zipifys_rate_stands_beside_take_rate_under_its_own_name(brand, owner):
    brand.send(sale("a", "5"))
    assert "Offer conversion" not in owner.page(f"/clients/{brand.name}")
    brand.add("zipify", "zipify").load("d,v,a\n2026-03-02,80,10\n", map=["day=d", "views=v", "accepted=a"])
    shown = words(owner.page(f"/clients/{brand.name}"))
    assert "Take rate 0.0% 0 of 1 checkout led to an upsell Offer conversion rate, from Zipify 12.5%" in shown


@pytest.mark.parametrize(
    ("address", "status", "message"),
    [
        ("?from=2026-04-02&to=2026-04-01", 422, "The start date, Apr 2, 2026, is after the end date, Apr 1, 2026."),
        ("?from=soon", 422, "The start date is not a date."),
        ("?colour=red", 422, "no filter called “colour”"),
        ("?currency=money", 422, "The currency is unknown."),
        ("?connector=none", 404, "no connector named 'none'"),
        ("/rows?cursor=x", 422, "Start again from its first page."),
        ("/order?order_id=<b>9", 404, "There is no order '<b>9'"),
        ("/order", 422, "Enter an order's id"),
        ("/changes?since=then", 422, "not a date or a time"),
        ("/reconciliation?csv=none", 404, "no such table"),
        ("/ad-sales?ad=1", 422, "Only HYROS"),
        ("/nowhere", 404, "no page at this address"),
        ("-gone", 404, "no client named 'pages-gone'"),
    ],
)
def test_bad_input_gets_a_plain_message(books, owner, address, status, message):
    shown = words(owner.page(HOME + address, status))
    assert message in shown
    assert "`" not in shown


def test_a_fault_is_a_page_without_its_message(books, owner, monkeypatch):
    monkeypatch.setattr("app.dashboard.page_context.sum_by_day", lambda *_: int("buyer@example.com"))
    reply = owner.get(HOME)
    assert reply.status_code == 500
    assert "could not be shown" in reply.text
    assert "example.com" not in reply.text
    assert "default-src 'none'" in reply.headers["content-security-policy"]


def test_with_nothing_to_show_each_page_says_what_to_do(admin, owner, brand, runtime, monkeypatch):
    admin.put("/v1/clients/bare", json={})
    for page in ("", "/health"):
        assert link(owner.page(f"/clients/bare{page}"), "Upload a file") == "/clients/bare/upload"
    assert 'type="file"' in owner.page("/clients/bare/upload")
    advice = {
        "": "Upload a file",
        "/rows": "Choose a longer period",
        "/paid": "connect an ad account",
        "/reconciliation": "Choose a longer one",
        "/changes": "To look further back",
    }
    for page, expected in advice.items():
        assert expected in owner.page(f"/clients/{brand.name}{page}")
        if page:
            owner.page(f"/clients/bare{page}")
    monkeypatch.setattr(runtime.store.accounts, "list_clients", lambda name=None: [])
    assert 'name="client_timezone"' in owner.page(link(owner.page("/"), "Upload a file"))


def test_a_campaign_without_ad_groups_and_an_account_in_another_currency_can_be_opened(brand, runtime, owner):
    ads = brand.add("ads", "meta_ads")
    in_euros = ad_metrics.fact(77, 0, currency="EUR", account="2:Paris", campaign="12:Hiver")
    ad_metrics.store(
        runtime,
        ads,
        ad_metrics.snapshot("campaign", ad_metrics.fact(41, 90, account="1:Tea", campaign="11:Winter")),
        ad_metrics.snapshot("campaign", in_euros, account="2"),
    )
    path, days = f"/clients/{brand.name}/paid", dict.fromkeys(("from", "to"), str(ad_metrics.DAY))
    opened = words(owner.page(path, **days, platform="meta", account="1", campaign="11", grain="adset"))
    assert "Winter" in opened
    assert "No spend or credit" not in opened
    assert "currency=EUR" in str(owner.page(path, **days))
    assert "Hiver" in words(owner.page(path, **days, currency="EUR", grain="campaign"))


def open_rows(owner, href):
    """The total and the count of the rows that a figure links to."""
    total, count = re.search(r'<dd class="big">(.*?)</dd>\s*<dd>(\d+) row', owner.page(href)).groups()
    return amount(total), int(count)


def test_take_rate_links_to_the_checkouts_that_took_an_upsell(books, owner):
    assert open_rows(owner, link(owner.page(HOME, **DAYS), "1 of 2 checkouts")) == (Decimal("2048.01"), 1)


def test_two_days_are_drawn_by_hour(books, owner):
    hours = {row["Hour"]: row["Net"] for row in owner.csv(HOME, "revenue", **DAYS)}
    assert (len(hours), hours["2026-03-31T23:00"]) == (48, "3072.02")


def test_an_average_links_to_the_rows_that_it_is_the_average_of(books, owner):
    totals = books.get("reports/funnels", **DAYS)["totals"]
    funnels = owner.page(f"{HOME}/funnels", **DAYS)
    total, _ = open_rows(owner, link(funnels, f"${Decimal(totals['aov_net']):,}"))
    assert round(total / totals["checkouts"], 2) == Decimal(totals["aov_net"])

    first_day = books.get("reports/cohorts")["totals"]["ltv"][0]
    cohorts = owner.page(f"{HOME}/cohorts")
    assert open_rows(owner, link(cohorts, f"${Decimal(first_day['per_customer']):,}"))[0] == Decimal(
        first_day["revenue"]
    )


@pytest.mark.parametrize(
    ("page", "table"), [("funnels", "funnels"), ("upsell-paths", "paths"), ("cohorts", "value"), ("risk", "risk")]
)
def test_a_page_on_checkouts_or_customers_has_links_and_a_download_that_work(books, brand, owner, page, table):
    shown = owner.page(f"{HOME}/{page}", period="all")
    hrefs = {href for href, _ in links(shown) if "/rows?" in href}
    assert len(hrefs) > 3
    for href in sorted(hrefs)[::3]:
        owner.page(href)
    assert owner.csv(f"{HOME}/{page}", table, period="all")
    assert "in this period" in owner.page(f"/clients/{brand.name}/{page}")


def test_a_threshold_that_is_no_percentage_is_refused(brand, owner):
    for typed in ("", "0", "nan", "150"):
        assert owner.submit(f"/clients/{brand.name}/risk", threshold=typed).status_code == 422
    assert brand.get("reports/risk")["threshold"] == 0.01
