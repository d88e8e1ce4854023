"""Setting up clients, connectors and keys in the dashboard."""

import re
from datetime import UTC, datetime, timedelta

import pytest

from app.connectors import VENDORS
from app.ledger.accounts import ConnectorAddress
from app.pipeline.pulls.plans import queue_due_pulls
from tests.dashboard.pages import link, words
from tests.support import notices
from tests.support.brand import Brand, ok
from tests.vendors.sticky import Sticky

LOGIN = {"credentials.app_key": "soap", "credentials.username": "reader", "credentials.password": "a-secret-word"}


@pytest.fixture
def home(brand):
    return f"/clients/{brand.name}"


def test_every_vendor_has_steps_and_a_form_that_makes_its_connector(brand, home, owner):
    listed = ok(brand.http.get("/v1/vendors"))["items"]
    assert [vendor["name"] for vendor in listed] == list(VENDORS)
    for vendor in listed:
        name = vendor["name"]
        assert vendor["steps"][0] in words(owner.page(f"{home}/connect/{name}"))
        role = {} if vendor["kind"] == "metrics" else {"role": "evidence"}
        assert "Saved." in owner.submit(f"{home}/connect/{name}", name=f"new-{name}", **role).text
    assert len(brand.get("connectors")["items"]) == len(VENDORS) + 1


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ({"name": "my cart"}, "A name is 1 to 64"),
        ({"name": "generic"}, "already has a connector"),
        ({"base_url": "http://crm.example.com"}, "“API address” cannot be used"),
        ({"options.gateway_currencies": "3=euros"}, "currency"),
    ],
)
def test_a_refused_form_keeps_what_was_typed_but_no_secret(brand, home, owner, typed, cause):
    form = {"name": "crm", "role": "evidence", "timezone": "Europe/Paris"} | LOGIN | typed
    reply = owner.submit(f"{home}/connect/sticky", **form)
    assert reply.is_client_error
    assert cause in words(reply.text)
    assert 'value="Europe/Paris"' in reply.text
    assert "a-secret-word" not in reply.text
    assert len(brand.get("connectors")["items"]) == 1


def test_a_blank_secret_is_kept_and_options_come_back_as_they_were_typed(brand, home, owner, runtime):
    def read_stored():
        return runtime.store.accounts.get_connector(ConnectorAddress(brand.name, "shop"))

    typed = {"webhook_secret": "a-secret-word", "options.mirrored_tags": " from-crm \r\n\r\ncopy"}
    owner.submit(f"{home}/connect/shopify", name="shop", role="evidence", **typed)
    shown = owner.page(f"{home}/connectors/shop")
    assert "from-crm\ncopy</textarea>" in shown
    assert "a-secret-word" not in shown
    owner.submit(f"{home}/connectors/shop", webhook_secret="")
    assert (read_stored().secrets.webhook_secret, read_stored().options) == ("a-secret-word", {})
    owner.submit(f"{home}/connectors/shop", **{"remove.webhook_secret": "on"})
    assert read_stored().secrets.webhook_secret is None


def test_saving_a_form_keeps_an_option_that_was_set_to_nothing(new_brand, owner):
    shop = new_brand(vendor="shopify", options={"renewal_tags": []})
    assert "Saved." in owner.submit(f"/clients/{shop.name}/connectors/shopify").text
    assert ok(shop.http.get(shop.connector_path))["options"]["renewal_tags"] == []


def test_a_new_client_never_replaces_one_and_its_settings_can_be_changed(brand, home, owner):
    assert owner.submit("/new-client", name=brand.name, timezone="UTC", currency="EUR").status_code == 409
    assert owner.submit(f"{home}/settings", timezone="UTC", currency="dollars").status_code == 422
    owner.submit(f"{home}/settings", timezone="Europe/Paris", currency="eur")
    assert (brand.report()["timezone"], brand.report()["currency"]) == ("Europe/Paris", "EUR")


def test_a_paused_or_cleared_connector_is_not_pulled_and_says_so(connect, stack, owner, runtime, monkeypatch):
    brand: Brand = connect(stack.enter_context(Sticky()), pull_every=10_000)
    page = f"/clients/{brand.name}/connectors/sticky"
    own = runtime.store.accounts.list_connectors

    def is_pulled_when_due():
        with monkeypatch.context() as patch:
            saved = []
            patch.setattr(runtime.store.accounts, "list_connectors", lambda client=None: own(client or brand.name))
            patch.setattr(runtime.store.jobs, "save", saved.append)
            queue_due_pulls(runtime.store, datetime.now(UTC) + timedelta(days=8))
        return bool(saved)

    owner.submit(f"{page}/pause", paused="true")
    assert not (is_pulled_when_due())
    assert "paused" in brand.report()["warnings"][0]
    owner.submit(f"{page}/pause", paused="false")
    assert is_pulled_when_due()
    brand.finish(brand.http.delete(f"{brand.connector_path}/data", params={"confirm": "sticky"}))
    assert not (is_pulled_when_due())
    assert "Resume pulls" in owner.page(page)


def test_a_key_is_shown_once_and_revoked(brand, home, owner, visit):
    made = owner.submit("/keys", label="<b>Analyst</b>", access="read:").text
    key = re.search(r'id="new-key" readonly value="(.*?)"', made)[1]
    reader = visit(key)
    assert "Add a client" not in reader.page("/")
    assert "Settings" not in reader.page(home)
    reader.page("/keys", 403)

    listed = owner.page("/keys")
    assert key not in listed
    assert "&lt;b&gt;Analyst" in listed
    owner.submit(re.findall(r'action="(/keys/\w+/revoke)"', listed)[-1])
    assert reader.get(home).headers["location"].startswith("/sign-in")
    assert owner.submit("/keys", label="Nothing chosen", access="").status_code == 422


def test_a_link_keeps_its_period_and_survives_a_chat_service(home, owner):
    page = owner.page(home, period="all", fbclid="abc", utm_source="slack")
    assert link(page, "All clients") == "/?period=all"


def test_notification_addresses_are_saved_tested_and_never_shown(brand, home, owner, stack):
    inbox = stack.enter_context(notices.listen())
    refused = owner.submit(f"{home}/notifications", notify=f"{inbox.url}\nno address", weekly_summary="true")
    assert "address 2 is not" in refused.text
    saved = owner.submit(f"{home}/notifications", notify=inbox.url)
    assert "Sent to JSON." in owner.submit(f"{home}/notifications/test").text
    inbox.status = 500
    assert "did not take it" in owner.submit(f"{home}/notifications/test").text
    assert "could not be sent" in owner.page(f"{home}/health")
    assert notices.TOKEN not in refused.text + saved.text
    owner.submit(f"{home}/notifications", **{"remove.notify": "on"})
    assert ok(brand.http.get(brand.path))["notify_services"] == []
