import gzip
import json
import re
import signal
import stat
from pathlib import Path

import pytest

from tests.support.brand import Brand, ok, sale, sample
from tests.support.processes import Command
from tests.vendors.generic import webhook

RETAIL = [
    *("--client=retail", "--currency=GBP", "--timezone=Europe/London", "--map=order_id=InvoiceNo"),
    *("--map=customer_id=CustomerID", "--map=transaction_at=InvoiceDate", "--map=unit_price=UnitPrice"),
    *("--map=quantity=Quantity", "--map=product_id=StockCode"),
]
# For all time, and for March 2011.
RETAIL_FIGURES = {
    "unique_orders": (22_062, 1_665),
    "initial_sales": (16_611, 1_210),
    "initial_revenue": ("7933749.464", "543843.36"),
    "upsells": (20_119, 1_314),
    "upsell_revenue": ("977658.44", "51657.40"),
    "refunds": (9_290, 699),
    "refund_amount": ("-918936.61", "-34372.28"),
    "unknown": (134_695, 8_872),
    "unknown_revenue": ("1755276.64", "122138.60"),
    "net_revenue": ("9747747.934", "683267.08"),
    "take_rate": (0.087051, 0.078512),
}


@pytest.fixture
def salesledger(tmp_path):
    (tmp_path / "sales.csv").write_text(
        "order_id,email,transaction_at,product_name,amount\n"
        "1,a@example.com,2026-03-02 10:00,[bold]Kit\x1b[2J,1234567.50\n2,a@example.com,2026-03-02 10:05,Pot,20\n"
        "3,,,Cup,x\n"
    )
    return Command(tmp_path)


@pytest.mark.slow
def test_the_retail_file_gives_its_known_figures_and_a_second_import_writes_nothing(salesledger, tmp_path):
    file = sample("retail/online_retail.csv.gz")
    first = salesledger("import", file, *RETAIL)
    assert (first.returncode, first.stderr) == (0, "")
    assert "Rows written: 541,909." in first.stdout
    reports = [
        salesledger("report", "--client=retail", "--json", *days)
        for days in ([], ["--from=2011-03-01", "--to=2011-03-31"])
    ]
    totals = [json.loads(report.stdout)["totals"] for report in reports]
    assert {name: tuple(period[name] for period in totals) for name in RETAIL_FIGURES} == RETAIL_FIGURES
    assert_retail_funnels_and_cohorts(salesledger)
    # Reading every row back would take most of a minute, so the second file has one invoice in ten.
    header, *lines = gzip.decompress(file.read_bytes()).splitlines(keepends=True)
    (tmp_path / "again.csv").write_bytes(
        b"".join([header, *(line for line in lines if line.split(b",")[0][-1:] == b"7")])
    )
    assert "Rows written: 0. Rejected: 0." in salesledger("import", "again.csv", *RETAIL).stdout


def assert_retail_funnels_and_cohorts(salesledger):
    funnels = json.loads(salesledger("funnels", "--client=retail", "--json").stdout)
    product = next(row for row in funnels["rows"] if row["keys"] == ["22423"])
    measures = "checkouts", "upsold_checkouts", "initial_revenue", "upsell_revenue", "reversals"
    assert [[row[name] for name in measures] for row in (funnels["totals"], product)] == [
        [16_611, 1_446, "7933749.464", "977658.44", "0.00"],
        [572, 63, "417459.54", "45026.45", "0.00"],
    ]

    cohorts = json.loads(salesledger("cohorts", "--client=retail", "--json").stdout)
    assert (cohorts["totals"]["customers"], cohorts["history_ends"]) == (4_339, "2011-12-09")
    values = {
        row["key"]: [(age["customers"], age["revenue"]) for age in row["ltv"] if age["days"] in (0, 30, 90, 365)]
        for row in cohorts["rows"]
    }
    assert [values[month] for month in ("2010-12-01", "2011-01-01", "2011-10-01")] == [
        [(885, "393466.46"), (885, "606505.97"), (885, "1096075.26"), (573, "3018873.42")],
        [(417, "203239.41"), (417, "226161.75"), (417, "349970.81"), (0, None)],
        [(358, "152779.54"), (358, "178751.23"), (0, None), (0, None)],
    ]


@pytest.mark.slow
def test_a_users_first_commands(salesledger, tmp_path):
    wrong = salesledger("import", "sales.csv", "--client=acme", "--map=order_id=Number")
    assert wrong.returncode == 1
    assert "no column 'Number' for order_id" in wrong.stderr
    dry = salesledger("import", "sales.csv", "--client=acme", "--dry-run")
    assert re.search(r"3 +2 +2026-03-02T10:05:00Z +sale +paid +Pot +known +20.00 USD", dry.stdout)
    (tmp_path / "doubtful.csv").write_text("Order No,Date,Total\n9,02/03/2026,5\n")
    assert "doubtful.csv: The column 'Date'" in salesledger("import", "doubtful.csv", "--client=acme").stderr
    assert "no clients yet" in salesledger("report").stdout

    imported = salesledger("import", "sales.csv", "doubtful.csv", "--client=acme", "--date-order=dmy")
    assert "Formats: transaction_at: day first; amount: decimal point" in imported.stdout
    assert imported.returncode == 1
    assert "line 4, order 3: amount is not a number" in imported.stdout
    assert re.search(r"Upsells +1 +20.00", imported.stdout)

    by_product = salesledger("report", "--client=acme", "--group-by=product").stdout
    assert re.search(r"\[bold]Kit \[2J +1 +1,234,567.50 .* 1,234,567.50 +100.00%", by_product)
    assert salesledger("health").returncode == 1
    assert "no failures" in salesledger("failures", "--client=acme", "--dismiss").stdout
    assert "Rows written: 0" in salesledger("replay", "--full").stdout

    unknown = salesledger("report", "--client=acne")
    assert (unknown.returncode, unknown.stdout) == (1, "")
    assert "no client named 'acne'" in unknown.stderr
    modes = [stat.S_IMODE((tmp_path / "data" / name).stat().st_mode) for name in ("", "admin_key", "secret_key")]
    assert modes == [0o700, 0o600, 0o600]


def test_commands_go_through_a_running_service_and_outlive_its_death(salesledger):
    with salesledger.serve() as admin:
        salesledger("import", "sales.csv", "--client=acme")
        brand = Brand.create(admin, "acme")
        assert "Another salesledger is using" in salesledger("serve", "--port=0").stderr
        ok(brand.post(*webhook(sale("late", "0.50"))))
        admin.process.kill()
    assert "1,234,588.00" in salesledger("report").stdout


@pytest.mark.parametrize(
    ("command", "settings", "cause"),
    [
        ("worker", {}, "needs both"),
        ("serve", {"clickhouse_url": "http://127.0.0.1:9"}, "needs SALESLEDGER_ADMIN_KEY"),
        ("serve", {"admin_key": "hunter2"}, "SALESLEDGER_ADMIN_KEY needs changing"),
    ],
)
def test_a_wrong_setting_is_named(salesledger, command, settings, cause):
    result = salesledger(command, **settings)
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert cause in result.stderr
    assert "hunter2" not in result.stderr


@pytest.mark.slow
def test_the_demo_keeps_to_its_own_data_and_its_suggestions_work(salesledger, tmp_path):
    with salesledger.started("demo", "--port=0", until="Ctrl-C") as demo:
        for label in ("Initial sales", "marked by the vendor", "within 24 hours", "Rebills", "Refunds", "Chargebacks"):
            assert re.search(rf"{label} +[1-9]", demo.output)
        assert re.search(r"ridgeway: .* from clickbank, ultracart\n", demo.output)
        folder = re.search(r"SALESLEDGER_DATA_DIR=(\S+)", demo.output)[1]
        assert salesledger("health", data_dir=folder).returncode == 0
        demo.send_signal(signal.SIGINT)
        assert demo.wait(30) == 0
    assert not Path(folder).exists()
    assert not (tmp_path / "data").exists()


@pytest.mark.slow
def test_the_reports_on_checkouts_and_customers_and_the_export(salesledger, tmp_path):
    salesledger("import", "sales.csv", "--client=acme")
    with salesledger.serve():
        for command, expected in [
            (["funnels", "--group-by=product", "--group-by=funnel"], r"\(unknown\) +1 +100.00% .* 1,234,587.50"),
            (["upsell-paths", "--csv"], r",1,Pot,Pot,1,1.0,20.00,0.00"),
            (["cohorts"], r"2026-03-01 +1 +1,234,587.50 +n/a"),
            (["jobs"], r"generic +import +succeeded +2"),
            (["risk"], r"2026-03-01 +All +2 +0 +0.00%"),
        ]:
            assert re.search(expected, salesledger(*command, "--client=acme").stdout)
        assert salesledger("export", "rows.jsonl", "--client=acme").returncode == 0
        assert "exists" in salesledger("export", "rows.jsonl", "--client=acme").stderr
        assert salesledger("export", "none.csv", "--client=nobody").returncode == 1
    assert len((tmp_path / "rows.jsonl").read_text().splitlines()) == 2
    assert not (tmp_path / "none.csv").exists()
