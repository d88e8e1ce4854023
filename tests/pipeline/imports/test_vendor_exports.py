from decimal import Decimal

import pytest
from msgspec.structs import replace

from app.connectors import VENDORS
from app.connectors.base import rows, templates
from app.connectors.base.contract import Accepted, FileKind, Merged, Rejected, Vendor
from app.errors import Invalid, StorageUnavailable
from app.files import CellType, Column
from app.pipeline.imports import contents
from app.pipeline.writer.writer import Writer
from tests.support.files import previewed

TICKETS = 'Till report\nTicket;Till;Takings\nA;1;"1.000,50"\nA;1;2,00\nB;1;x\nC;1;4,00\nragged\nTotal;;1.006,50\n'


def read_tickets(source, sheet):
    tickets = {}
    for line in sheet.read_lines():
        tickets.setdefault(line["ticket"], []).append(line)
    for ticket, lines in tickets.items():
        if ticket == "void":
            raise Invalid(f"{sheet.name} is a draft.")
        blank = rows.build_base_row(source, ticket, "order")
        try:
            amounts = [Decimal(line["takings"]) for line in lines]
        except Invalid as error:
            yield Rejected(str(error), lines[0].number, ticket)
        else:
            state = (
                replace(blank, txn_id=str(i), net_value=amount, currency="USD") for i, amount in enumerate(amounts)
            )
            yield Accepted(tuple(state), lines[0].number)


def read_merges(source, sheet):
    return (Merged(line["old"] * 64, line["new"] * 64) for line in sheet.read_lines())


@pytest.fixture(autouse=True)
def _till(monkeypatch):
    tickets = (
        Column("ticket", ("Ticket",), required=True),
        Column("till", ("Till",)),
        Column("clerk", ("Clerk",)),
        Column("takings", ("Takings",), CellType.NUMBER, required=True, remedy="Tick Takings before you export."),
    )
    merges = (Column("old", ("Old card",), required=True), Column("new", ("New card",), required=True))
    kinds = FileKind("a till report", tickets, read_tickets), FileKind("a list of cards", merges, read_merges)
    monkeypatch.setitem(VENDORS, "till", Vendor(title="Till", files=kinds))


@pytest.fixture
def new_till(new_brand, runtime):
    """Other tests share the store, and do not know this vendor."""
    yield lambda: new_brand(vendor="till", pull_every=0)
    gone = "JSONExtractString(document, 'vendor') = 'till' SETTINGS mutations_sync = 2"
    runtime.store.db.execute(f"ALTER TABLE connectors DELETE WHERE {gone}")


@pytest.mark.parametrize(
    ("content", "pairs", "wishes", "found"),
    [
        (TICKETS, [], {}, ("till", "a till report")),
        ("OLD CARD,New_Card\na,b\n", [], {"vendor": "till"}, ("till", "a list of cards")),
        ("Ticket,Cash\nA,5\n", ["takings=Cash"], {"vendor": "till"}, ("till", "a till report")),
        (TICKETS, ["order_id=Ticket", "amount=Takings"], {}, ("generic", None)),
        (TICKETS, ["order_id=Ticket", "amount=Takings"], {"vendor": "generic"}, ("generic", None)),
        ("order_id,amount\n1,5\n", [], {"vendor": "till", "legacy": True}, ("till", None)),
    ],
)
def test_a_kind_of_file_is_recognised_by_its_columns(content, pairs, wishes, found):
    seen = previewed(content, *pairs, **wishes)
    assert (seen.destination.connector.vendor, seen.task.file_kind) == found


@pytest.mark.parametrize(
    ("content", "vendor", "remedy"),
    [
        (TICKETS, "generic", "--vendor till"),
        (TICKETS, "sticky", "--vendor till"),
        ("Ticket,Till,Clerk\nA,1,2\n", None, "Tick Takings"),
        ("Ticket,Cash\nA,1\n", "till", "Tick Takings"),
    ],
)
def test_an_export_in_the_wrong_place_or_without_a_column_is_refused_with_the_remedy(content, vendor, remedy):
    with pytest.raises(Invalid, match=remedy):
        previewed(content, vendor=vendor)


def test_an_export_lands_in_chunks_of_whole_records_and_resumes_where_it_stopped(new_till, monkeypatch):
    brand, apply, landed = new_till(), Writer.apply, []

    def failing_once(writer, batches):
        landed.append([getattr(outcome, "line", None) for outcome in batches[0].outcomes])
        if len(landed) == 3:
            raise StorageUnavailable
        return apply(writer, batches)

    monkeypatch.setattr(contents, "CHUNK_ROWS", 1)
    monkeypatch.setattr("app.pipeline.imports.job.CHUNK_ROWS", 1)
    monkeypatch.setattr(Writer, "apply", failing_once)
    job = brand.load(TICKETS)
    assert landed == [[7], [3], [5], [5], [6]]
    assert (job["file_kind"], job["lines"], job["rows_written"], job["rows_rejected"]) == ("a till report", 5, 3, 2)
    assert brand.totals() == "1006.50"
    assert brand.load("Old card,New card\na,b\n")["progress"] == {"done": 1, "total": 1}


def test_an_export_that_fails_at_its_end_or_has_no_readable_record_writes_nothing(new_till, monkeypatch):
    monkeypatch.setattr(contents, "CHUNK_ROWS", 1)
    brand = new_till()
    assert brand.load(TICKETS + "void;1;1\n", name="monday.csv")["error"] == "monday.csv is a draft."
    assert "Line 2: takings is not a number" in brand.load("Ticket,Takings\nA,x\n")["error"]
    assert (brand.rows(), brand.failures()) == ([], [])


@pytest.mark.parametrize("refunded", ["0.00", "4.00"])
def test_a_charge_that_an_export_lists_twice_is_one_sale_however_far_apart(new_brand, monkeypatch, refunded):
    monkeypatch.setattr(templates, "_FRAME_LINES", 1)
    header = "id,Created (UTC),Amount,Amount Refunded,Currency,Status,Customer Email\n"
    lines = [f"ch_{n},2026-03-02 10:00:00,10.00,0.00,usd,Paid,buyer{n}@example.com\n" for n in range(300)]
    again = lines[0].replace(",0.00,", f",{refunded},")
    brand = new_brand(vendor="stripe")
    export = "".join([header, *lines, again])
    brand.load(export)
    assert brand.totals("initial_sales", "net_revenue") == [300, str(3000 - Decimal(refunded))]
    assert brand.replay(full=True)["rows_written"] == 0
    assert brand.load(export)["rows_written"] == 0
