"""Schemathesis over openapi.yaml. `FUZZ_EXAMPLES=300 pytest tests/routers/test_fuzzing.py` goes deeper."""

import os
from contextlib import closing
from pathlib import Path
from random import Random

import httpx
import pytest
import schemathesis
from hypothesis import Phase, given, settings

from app.connectors import VENDORS
from app.connectors.base import http
from app.notifications import sending
from tests.support import ad_metrics
from tests.support.brand import Brand, sale
from tests.support.installation import new_database, service_on
from tests.vendors import shopify

SCHEMA = schemathesis.openapi.from_path(Path(__file__).parents[2] / "openapi.yaml")
# Reads go first, while the data is whole.
OPERATIONS = sorted((found.ok() for found in SCHEMA.get_all_operations()), key=lambda found: found.method != "get")
EXAMPLES = int(os.environ.get("FUZZ_EXAMPLES", 15))


@pytest.fixture(scope="module")
def service(runtime):
    """It has a database of its own, so no generated `base_url` outlives the guard that keeps it from being called."""
    send, own = httpx.HTTPTransport.handle_request, set()

    def send_only_to_the_service(transport, request):
        if request.url.netloc not in own:
            raise httpx.ConnectError("no vendor is reached from this test")
        return send(transport, request)

    with pytest.MonkeyPatch.context() as patch, closing(new_database(runtime)) as db:
        patch.setattr(httpx.HTTPTransport, "handle_request", send_only_to_the_service)
        patch.setattr(http, "FIRST_PAUSE", 0.001)
        patch.setattr(sending, "send_message", lambda *_: False)
        with service_on(db, runtime.settings) as admin:
            own.add(admin.base_url.netloc)
            brand = Brand.create(admin, "acme")
            brand.send([sale("a", "9"), sale("a", "2", type="refund"), sale("b", "5", at=None), sale("c", "x")])
            credentials = {"shop": "tea.myshopify.com", "access_token": "a-token"}
            store = brand.add("shopify", "shopify", role="revenue", credentials=credentials, pull_every=0)
            store.deliver(shopify.webhook("orders/paid", shopify.order("10.00", shopify.line(1, "10.00"))))
            credit = ad_metrics.snapshot("campaign", ad_metrics.fact(1, 2, 1, campaign="1:a"), model="m", mode="m")
            ad_metrics.store(admin.runtime, brand.add("hyros", "hyros", pull_every=0), credit)
            admin.job = brand.replay()["id"]
            yield admin


@pytest.mark.slow
@pytest.mark.parametrize("operation", OPERATIONS, ids=lambda operation: operation.label)
def test_no_request_meets_a_fault(service, operation, capfd):
    """A query that ClickHouse rejects is a 503, and a job's fault is only in the log, so both count too."""
    real = {"client": ["acme"], "connector": ["generic", "shopify", "hyros"], "order_id": ["a"], "id": [service.job]}
    statuses, modes = set(), schemathesis.GenerationMode
    key = {"Authorization": service.headers["Authorization"]}
    cases = operation.as_strategy(modes.POSITIVE) | operation.as_strategy(modes.NEGATIVE)

    random = Random(operation.label)

    @settings(max_examples=EXAMPLES, phases=[Phase.generate])
    @given(cases)
    def send(case):
        for parameters in (case.path_parameters, case.query):
            for name in real.keys() & (parameters or {}):
                if random.random() < 0.85:
                    parameters[name] = random.choice(real[name])
        if isinstance(case.body, dict) and "vendor" in case.body:
            case.body["vendor"] = random.choice(sorted(VENDORS))
        reply = case.call(base_url=str(service.base_url), headers=key)
        assert reply.status_code not in (500, 503), case.as_curl_command()
        statuses.add(reply.status_code)

    send()
    assert statuses != {404} or operation.label.endswith(("/keys/{id}", "/requests/{id}"))
    assert "places" not in "".join(capfd.readouterr())
