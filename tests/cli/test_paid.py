"""The commands about ads, called in this process against the running service."""

from app.cli.commands import paid
from tests.support import ad_metrics
from tests.support.brand import sale
from tests.support.commands import run


def test_a_figure_that_is_missing_is_explained_below_the_table(runtime, admin, brand, monkeypatch):
    winter = ad_metrics.snapshot("campaign", ad_metrics.fact(40, 90, campaign="11:[bold]Winter"))
    ad_metrics.store(runtime, brand.add("meta", "meta_ads"), winter)
    brand.send([sale("A", "50", utm_campaign="11"), sale("B", "7", customer="c2")])

    def lines(*words):
        output = run(paid, monkeypatch, admin, *words, "--client", brand.name, "--grain", "campaign").output
        return [" ".join(line.split()) for line in output.splitlines()]

    acquisition, attribution = lines("paid-acquisition", "--campaign", "11"), lines("attribution")
    assert "meta [bold]Winter 40.00 90.00 2.25 50.00 1.25 1 n/a n/a n/a" in acquisition
    assert any(line.startswith("n/a: The ledger's revenue") for line in acquisition)
    assert {"meta [bold]Winter 1 50.00", "(unattributed) 1 7.00", "Total 2 57.00"} <= set(attribution)
