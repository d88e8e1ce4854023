"""The explain, changes, clear and failures commands, called in this process against the running service."""

from datetime import UTC, datetime

import pytest

from app.cli.commands import changes, deleting, explain, reports
from app.errors import Problem
from tests.support.brand import sale
from tests.support.commands import run


@pytest.fixture
def salesledger(admin, brand, monkeypatch):
    modules = {"changes": changes, "clear": deleting, "explain": explain, "failures": reports}
    return lambda *words, typed=None: run(
        modules[words[0]], monkeypatch, admin, *words, "--client", brand.name, typed=typed
    )


def test_explain_draws_the_window(brand, salesledger):
    brand.send(
        [
            sale("1", "50.00", "2026-03-02T11:30:00Z", product_name="[bold]Kit\x1b"),
            sale("1", "-5.00", "2026-03-02T11:35:00Z"),
            sale("..", "20.00", "2026-03-02T11:42:00Z"),
            sale("3", "7.00", None),
        ]
    )
    lines = salesledger("explain", "--order", "..").output.splitlines()
    assert [line for line in lines[3:] if line and not line.startswith("│     ")] == [
        "┌ window opens 2026-03-02 11:30:00 UTC",
        "│   2026-03-02 11:30:00 UTC  initial sale  50.00 USD  order 1  [bold]Kit ",
        "┆   2026-03-02 11:35:00 UTC  refund  -5.00 USD  order 1",
        "│ ▶ 2026-03-02 11:42:00 UTC  upsell 1  20.00 USD  order ..",
        "└ window ends  2026-03-03 11:30:00 UTC",
        "    undated  unknown  7.00 USD  order 3",
    ]
    assert "│     Order 1 opened its window 12 minutes earlier." in lines


def test_changes_lists_the_largest_first(brand, salesledger):
    brand.send(sale("a", "1200.00"))
    since = datetime.now(UTC).replace(tzinfo=None).isoformat()
    brand.send([sale("a", "1080.00"), sale("b", "1.00", customer="c2")])
    output = salesledger("changes", "--since", since, "--from=2026-03-01", "--to=2026-03-31", "--limit=1").output
    assert "is 1,081.00 USD now: a difference of -119.00 USD, from 2 rows." in output
    assert "-120.00  generic a: Its amount went from 1,200.00 USD to 1,080.00 USD.\nand 1 more" in output


def test_clear_shows_what_will_go_and_asks(brand, salesledger):
    brand.send(sale("a", "10.00"))
    for typed in ("\n", ""):
        refused = salesledger("clear", "--connector=generic", typed=typed)
        assert "holds 1 ledger row worth 10.00 USD" in refused.output
        assert (refused.exit_code, brand.totals()) == (1, "10.00")
    assert (salesledger("clear", "--connector=generic", typed="y\n").exit_code, brand.totals()) == (0, "0.00")
    assert salesledger("clear", "--connector=generic", "--yes").exit_code == 0


def test_an_empty_connector_name_does_not_stand_for_every_connector(brand, salesledger):
    brand.send(sale("a", "much"))
    with pytest.raises(Problem, match="cannot be a name"):
        salesledger("failures", "--connector=", "--dismiss")
    assert len(brand.failures()) == 1
