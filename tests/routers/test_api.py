import base64
import csv
import http.client
import io
import re
from pathlib import Path

import pytest
import yaml

from app.errors import StorageUnavailable
from app.routers.api import create_app
from tests.support.brand import ok, sale
from tests.vendors import generic, shopify

DOCUMENT = create_app().openapi()
ROUTES = [(method.upper(), path) for path, methods in DOCUMENT["paths"].items() for method in methods]
GUARDED = [(method, path) for method, path in ROUTES if path.startswith("/v1") and "webhooks" not in path]
NEEDED = {("GET", "changes"): "since=2099-01-01", ("GET", "ad-sales"): "ad=1", ("DELETE", "data"): "confirm=generic"}


def call(brand, method, path, key=None, query="", **names):
    url = path.format(**{"client": brand.name, "connector": brand.connector, "id": "0", "order_id": "A"} | names)
    needed = NEEDED.get((method, path.rpartition("/")[2]), "")
    query = f"?{needed}{query.replace('?', '&')}" if needed else query
    headers = {} if key is None else {"Authorization": f"Bearer {key}"}
    body = {"email": "a@example.com"} if path.endswith("/customer") else {} if method == "PUT" else None
    return brand.http.request(method, url + query, headers=headers, json=body)


def test_the_committed_openapi_document_is_current():
    committed = yaml.safe_load((Path(__file__).parents[2] / "openapi.yaml").read_text())
    assert committed == DOCUMENT, "run `make openapi`"


def test_every_reply_is_typed():
    for method, path in ROUTES:
        replies = DOCUMENT["paths"][path][method.lower()]["responses"]
        status = min(replies)
        assert status == "204" or "$ref" in replies[status]["content"]["application/json"]["schema"], path


def test_every_route_needs_a_key(brand):
    assert {call(brand, *route, key="wrong").status_code for route in GUARDED} == {401}
    assert {
        brand.http.get("/v1/clients", headers={"Authorization": given}).status_code for given in ("", "Basic x")
    } == {401}


def test_a_read_key_reads_its_own_client_and_does_nothing_else(new_brand):
    own, other = new_brand(), new_brand()
    own.send(sale("A", "1"))
    own.add("hyros", "hyros")
    key = ok(own.http.post(f"{own.path}/keys"))["key"]
    for method, path in GUARDED:
        if "{client}" in path:
            may_read = (method == "GET" and not path.endswith("/keys")) or path.endswith("/customer")
            allowed = 404 if path.endswith("/held") else 200
            assert call(own, method, path, key).status_code == (allowed if may_read else 403), path
            assert call(other, method, path, key).status_code == 403, path
        elif path.startswith("/v1/keys"):
            assert call(own, method, path, key).status_code == 403, path
        elif path == "/v1/vendors":
            assert call(own, method, path, key).status_code == 200
        elif "{id}" in path:
            statuses = [call(own, method, path, key, id=brand.replay()["id"]).status_code for brand in (own, other)]
            assert statuses == [200, 404]
        elif method != "GET":
            assert call(own, method, path, key).status_code == 403, path
        else:
            assert re.findall(r"brand-\d+", call(own, method, path, key).text) == [own.name], path


def test_a_key_for_every_client_reads_them_all_and_does_nothing_else(brand):
    key = ok(brand.http.post("/v1/keys", json={"client": None}))["key"]
    for method, path in GUARDED:
        may_read = method == "GET" and not path.endswith(("/keys", "/backup", "/damage"))
        may_read |= path.endswith("/customer")
        assert (call(brand, method, path, key).status_code == 403) is not may_read, path


def test_a_further_admin_key_works_until_it_is_revoked_and_shows_its_last_use(brand):
    made = ok(brand.http.post("/v1/keys", json={"client": None, "kind": "admin", "label": "Night desk"}))
    assert call(brand, "PUT", brand.path, made["key"]).status_code == 200
    [listed] = (key for key in ok(brand.http.get("/v1/keys"))["items"] if key["id"] == made["id"])
    assert listed["label"] == "Night desk"
    assert listed["kind"] == "admin"
    assert listed["last_used_at"] > made["created_at"]
    ok(brand.http.delete(f"/v1/keys/{made['id']}"))
    assert call(brand, "PUT", brand.path, made["key"]).status_code == 401


@pytest.mark.parametrize("body", [{}, {"client": ""}, {"client": "nobody"}, {"client": "nobody", "kind": "admin"}])
def test_a_key_is_never_made_wider_than_was_asked(admin, body):
    assert admin.post("/v1/keys", json=body).status_code in (404, 422)


def test_jobs_are_listed_newest_first_and_rows_can_be_sorted(brand):
    brand.send([sale("A", "5", "2026-03-03T10:00:00Z"), sale("B", "9", None), sale("C", "7")])
    ids = [brand.replay()["id"] for _ in range(2)]
    assert [job["id"] for job in brand.get("jobs", limit=2)["items"]] == ids[::-1]
    sorts = {sort: "".join(brand.rows("order_id", sort=sort)) for sort in ("time", "-time", "amount", "-amount")}
    assert sorts == {"time": "CAB", "-time": "ACB", "amount": "ACB", "-amount": "BCA"}
    first = brand.get("transactions", sort="-amount", limit=2)
    assert brand.get("transactions", sort="-amount", cursor=first["next_cursor"])["items"][0]["order_id"] == "A"


def test_a_key_is_listed_without_itself_and_can_be_revoked(brand):
    made = ok(brand.http.post(f"{brand.path}/keys"))
    assert brand.get("keys")["items"] == [{name: value for name, value in made.items() if name != "key"}]
    ok(brand.http.delete(f"{brand.path}/keys/{made['id']}"))
    assert (call(brand, "GET", brand.path, made["key"]).status_code, brand.get("keys")["items"]) == (401, [])


def test_an_unknown_client_or_connector_is_never_an_empty_report(brand):
    for method, path in ROUTES:
        for name in re.findall("{(client|connector)}", path):
            creates = {"PUT": f"{{{name}}}", "POST": "{client}/imports"}
            if not path.endswith((creates.get(method, "/preview"), "/preview")):
                assert call(brand, method, path, **{name: "nobody"}).status_code == 404, path
    assert brand.http.get(f"{brand.path}/reports/lifecycle?connector=nobody").status_code == 404


def test_an_unknown_query_parameter_is_refused_as_problem_details(brand):
    for route in GUARDED:
        reply = call(brand, *route, query="?form=2026-03-01")
        assert (reply.status_code, reply.headers["content-type"]) == (422, "application/problem+json"), route
        assert "form" in reply.json()["detail"]


@pytest.mark.parametrize(
    "query",
    ["from=2026-04-01&to=2026-03-01", "from=01/03/2026", "currency=ZZZ", "cursor=nonsense", "cursor=é", "limit=0"],
)
def test_a_bad_filter_is_refused(brand, query):
    assert brand.http.get(f"{brand.path}/transactions?{query}").status_code == 422


def test_a_put_keeps_what_it_omits_and_says_what_it_outdates(new_brand):
    shop = new_brand(vendor="shopify", currency="GBP", options={"mirrored_tags": ["copy"]})
    shop.deliver(shopify.webhook("orders/create", shopify.order("5.00")))
    client = ok(shop.http.put(shop.path, json={"timezone": "Europe/London"}))
    assert (client["currency"], len(client["warnings"])) == ("GBP", 1)
    connector = ok(shop.http.put(shop.connector_path, json={"options": {"mirrored_sources": ["cc"]}}))
    assert (connector["options"]["mirrored_tags"], len(connector["warnings"])) == (["copy"], 1)
    assert connector["webhook_url"].endswith(f"/v1/webhooks/{shop.name}/shopify")
    assert shop.get("connectors")["items"] == [connector | {"warnings": []}]
    assert shop.post(*shopify.webhook("orders/create", shopify.order("5.00"))).status_code == 200


@pytest.mark.parametrize(
    ("name", "body", "status", "cause"),
    [
        ("second", {"vendor": "generic"}, 422, "counted twice"),
        ("second", {"vendor": "square", "role": "revenue"}, 422, "shopify, sticky"),
        ("bad name", {"vendor": "generic", "role": "revenue"}, 422, "letters, digits"),
        ("generic", {"vendor": "shopify"}, 409, "new connector"),
        ("generic", {"timezone": "../etc"}, 422, "IANA"),
        ("generic", {"options": {"typo": 1}}, 422, "options.typo"),
        ("generic", {"webhook_secret": "hunter2"}, 422, "whsec_"),
        ("generic", {"credentials": {"password": ["hunter2"]}}, 422, "credentials.password"),
        ("generic", {"base_url": "http://example.com"}, 422, "HTTPS or loopback"),
    ],
)
def test_a_bad_connector_is_refused_without_quoting_a_secret(brand, name, body, status, cause):
    reply = brand.http.put(f"{brand.path}/connectors/{name}", json=body)
    assert reply.status_code == status
    assert cause in reply.json()["detail"]
    assert "hunter2" not in reply.text


def test_a_bad_signature_stores_nothing(brand):
    body, headers = generic.webhook(sale("a", "5"))
    forged = [(body + b" ", headers), (body, {}), generic.webhook(body, key=b"another"), generic.webhook(body, age=600)]
    assert [brand.post(*delivery).status_code for delivery in forged] == [401] * 4
    assert brand.health()["connectors"][0]["last_webhook_at"] is None


def test_a_body_past_its_limit_is_refused_unread(brand, runtime):
    for method, path in [("POST", f"/v1/webhooks/{brand.name}/generic"), ("PUT", brand.path)]:
        connection = http.client.HTTPConnection(brand.http.base_url.host, brand.http.base_url.port, timeout=30)
        connection.request(method, path, headers={"Content-Length": str(1 << 40)})
        assert connection.getresponse().status == 413
        connection.close()
    assert brand.post(iter([b"x" * runtime.settings.max_webhook_bytes, b"x"]), {}).status_code == 413


def test_a_delivery_that_cannot_be_stored_is_not_acknowledged(brand, runtime, monkeypatch):
    def refuse(entries):
        raise StorageUnavailable("the disk is full")

    with monkeypatch.context() as patch:
        patch.setattr(runtime.store.inbox, "add", refuse)
        assert brand.post(*generic.webhook(sale("a", "5"))).status_code == 503
    brand.send(sale("b", "7.00"))
    assert brand.totals() == "7.00"


def test_nothing_secret_or_personal_is_stored_in_the_clear(new_brand, runtime):
    shop = new_brand(vendor="shopify", credentials={"access_token": "shpat_token"})
    shop.deliver(shopify.webhook("orders/create", shopify.order("5.00")), shopify.webhook("orders/create", b"Given"))
    shop.add("files", role="revenue").load("order_id,email,amount\n1,buyer@example.com,5\n2,5,buyer@example.com\n")
    key = ok(shop.http.post(f"{shop.path}/keys"))["key"]
    private = [shopify.SECRET, "shpat_token", key, "buyer@example.com", "Given"]
    db = runtime.store.db
    for table in db.select_column(
        str, "SELECT name FROM system.tables WHERE database = currentDatabase() AND engine != 'View'"
    ):
        stored = " ".join(db.select_column(str, f"SELECT toString(tuple(*)) FROM {table}"))
        sealed = b" ".join(map(base64.b64decode, re.findall(r"(?:[A-Za-z0-9+/]{4}){9,}", stored)))
        assert not [word for word in private if word in stored or word.encode() in sealed], table
    assert not [word for word in private if word in shop.http.get(shop.connector_path).text]


def test_a_fault_reaches_neither_the_reply_nor_the_log_with_its_message(brand, runtime, monkeypatch, capfd):
    monkeypatch.setattr(runtime.store.keys, "list_live", lambda client: int("buyer@example.com"))
    reply = brand.http.get(f"{brand.path}/keys")
    logged = "".join(capfd.readouterr())
    assert reply.status_code == 500
    assert "ValueError" in logged
    assert "example.com" not in reply.text + logged


def test_the_reference_page_needs_nothing_from_outside(admin):
    page = admin.get("/docs").text
    assets = re.findall(r'(?:src|href)="([^"]+)"', page)
    assert assets
    assert all(asset.startswith("/") and admin.get(asset).is_success for asset in assets)


def test_a_parameter_that_takes_one_value_is_refused_twice(brand):
    for query in ("reports/lifecycle?from=2026-03-01&from=2026-03-02", "transactions?sort=time&sort=amount"):
        assert "takes one value" in brand.http.get(f"{brand.path}/{query}").json()["detail"]
    assert brand.get("transactions", transaction_class=["upsell", "rebill"])["items"] == []


def test_every_problem_has_a_code(brand):
    replies = {
        "not_found": brand.http.get("/v1/nothing"),
        "method_not_allowed": brand.http.patch(brand.path),
        "unauthorized": call(brand, "GET", brand.path, key="wrong"),
        "invalid": brand.http.get(f"{brand.path}/transactions?limit=0"),
        "needs_confirming": brand.http.delete(brand.path),
        "unknown_words": brand.http.post(
            f"{brand.connector_path}/imports/preview", content="order_id,amount,status\n1,5,open\n"
        ),
    }
    assert {code: reply.json()["code"] for code, reply in replies.items()} == {code: code for code in replies}
    assert replies["unknown_words"].json()["options"] == ["rule"]


def test_every_report_can_be_had_as_csv(brand):
    brand.send([sale("A", "50.00", product_name="=Tea"), sale("B", "9.00", customer=None)])
    tables = {}
    for _, path in (route for route in GUARDED if "/reports/" in route[1]):
        reply = call(brand, "GET", path, query="?format=csv&from=2026-03-01&to=2026-03-31")
        assert reply.headers["content-disposition"].endswith('-2026-03-01-to-2026-03-31.csv"'), path
        tables[path.rpartition("/")[2], "{client}" in path] = list(csv.DictReader(io.StringIO(reply.text)))
    assert tables["lifecycle", True][0]["net_revenue"] == "59.00"
    assert {"client": brand.name, "net_revenue": "59.00"}.items() <= next(
        row for row in tables["lifecycle", False] if row["client"] == brand.name
    ).items()
    assert tables["coverage", True][0]["amount"] == "9.00"
    assert tables["reconciliation", True][0]["ledger"] == "59.00"
    by_product = brand.http.get(f"{brand.path}/reports/lifecycle?format=csv&group_by=product").text
    assert by_product.splitlines()[1].startswith("'=Tea,'=Tea,1,1,50.00")


def test_a_series_has_its_empty_days_and_hours(new_brand):
    brand = new_brand(timezone="America/New_York")
    brand.send([sale("A", "5.00", "2026-03-07T15:00:00Z"), sale("B", "7.00", "2026-03-09T15:00:00Z")])

    def read(step, **days):
        return [(row["key"], row["net_revenue"]) for row in brand.report(group_by=step, **days)["rows"]]

    assert read("day") == [("2026-03-07", "5.00"), ("2026-03-08", "0.00"), ("2026-03-09", "7.00")]
    assert read("month", start="2026-02-10", end="2026-03-31") == [("2026-02-01", "0.00"), ("2026-03-01", "12.00")]
    assert len(read("hour", start="2026-03-08", end="2026-03-08")) == 23
    assert len(read("day", start="0001-01-01", end="9999-12-31")) == 2


def test_a_buyer_is_found_by_email_whatever_their_identity(brand):
    brand.send([sale("A", "5", email="Buyer@example.com"), sale("B", "7", customer=None, email="buyer@example.com")])
    brand.send(sale("C", "9", customer="c2", email="other@example.com"))
    found = ok(brand.http.post(f"{brand.path}/transactions/customer", json={"email": " BUYER@example.com"}))
    assert brand.rows("order_id", **found) == ["A", "B"]
