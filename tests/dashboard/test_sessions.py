import base64
import re
from dataclasses import replace

import httpx
import pytest

from app.dashboard import sessions
from app.dashboard.site import PAGES
from app.runtime import act_as_command
from app.server import serve_in_thread
from app.store.data_dir import DataDir
from app.store.store import Store
from tests.dashboard.pages import fields, links, words
from tests.support.brand import ok, sale

ADMIN_PAGES = ("/upload", "/keys", "/new-client", "/deletions")
ROUTES = [
    (method, route.path)
    for page in PAGES
    for route in page.router.routes
    for method in route.methods
    if "{client}" in route.path or route.path.startswith(ADMIN_PAGES)
]
POSTS = [path for method, path in ROUTES if method == "POST"]


def of(brand, path):
    return path.format(client=brand.name, connector=brand.connector, id="0", import_id="0", vendor="sticky")


def is_signed_in(visitor):
    return "/sign-in" not in visitor.get("/", follow_redirects=False).headers.get("location", "")


def test_every_page_leads_to_the_form_and_signing_in_leads_back(visit, brand, runtime):
    stranger = visit()
    for method, path in ROUTES:
        assert stranger.request(method, of(brand, path)).headers["location"].startswith("/sign-in"), path
    wanted = f"/clients/{brand.name}/rows?from=2026-03-01&order_id=%231042"
    form = stranger.page(wanted)
    assert 'type="password"' in form
    assert stranger.post("/sign-in", data=fields(form) | {"key": runtime.admin_key}).headers["location"] == wanted


@pytest.mark.parametrize("wanted", ["/keys", "/upload", "/new-client"])
def test_signing_in_leads_back_to_a_page_of_no_client(visit, runtime, wanted):
    assert visit().post("/sign-in", data={"key": runtime.admin_key, "next": wanted}).headers["location"] == wanted


@pytest.mark.parametrize("elsewhere", ["https://example.com/", "//example.com", "/\\example.com", "/\t/example.com"])
def test_signing_in_never_leads_to_another_site(visit, runtime, elsewhere):
    assert visit().post("/sign-in", data={"key": runtime.admin_key, "next": elsewhere}).headers["location"] == "/"


def test_a_wrong_key_is_refused_and_not_repeated(visit, capfd):
    for key in ("not-the-këy", ""):
        reply = visit().post("/sign-in", data={"key": key})
        assert reply.status_code == 403
        assert "set-cookie" not in reply.headers
        assert "key is wrong" in reply.text
        assert "not-the" not in reply.text + "".join(capfd.readouterr())


def test_the_cookie_is_guarded_and_holds_no_readable_key(visit, runtime):
    visitor, form = visit(), {"key": runtime.admin_key}
    cookie = visitor.post("/sign-in", data=form).headers["set-cookie"]
    assert [flag in cookie for flag in ("HttpOnly", "SameSite=lax", "Secure")] == [True, True, False]
    value = visitor.cookies[sessions.COOKIE]
    assert runtime.admin_key.encode() not in value.encode() + base64.urlsafe_b64decode(f"{value}==")
    assert visitor.get("/v1/clients").status_code == 401
    assert "Secure" in visitor.post("/sign-in", data=form, headers={"X-Forwarded-Proto": "https"}).headers["set-cookie"]


def test_a_damaged_cookie_is_no_session(visit, owner):
    value = owner.cookies[sessions.COOKIE]
    for damaged in (value[1:], value[:-8], value[::-1], "x", "%%%"):
        reply = visit().get("/", headers={"Cookie": f"{sessions.COOKIE}={damaged}"})
        assert reply.headers["location"] == "/sign-in"


def test_a_session_ends_on_signing_out_on_revoking_its_key_and_with_time(visit, brand, monkeypatch):
    issued = ok(brand.http.post(f"{brand.path}/keys"))
    leaver, stayer = visit(issued["key"]), visit(issued["key"])
    leaver.submit("/sign-out")
    monkeypatch.setattr(sessions, "LIFETIME", -1)
    cookie = visit().post("/sign-in", data={"key": issued["key"]}).headers["set-cookie"].partition(";")[0]
    assert visit().get("/", headers={"Cookie": cookie}).headers["location"] == "/sign-in"
    assert not (is_signed_in(leaver))
    assert is_signed_in(stayer)
    ok(brand.http.delete(f"{brand.path}/keys/{issued['id']}"))
    assert not is_signed_in(stayer)


def test_another_service_takes_the_session_until_the_admin_key_changes(owner, brand, runtime):
    store = Store(runtime.store.db, DataDir(runtime.settings.data_dir).read_or_create_key("secret_key"))
    cookies = {sessions.COOKIE: owner.cookies[sessions.COOKIE]}
    for key, status in (runtime.admin_key, 200), ("a new admin key", 303):
        with serve_in_thread(replace(runtime, store=store, admin_key=key), act_as_command) as url:
            assert httpx.get(f"{url}/clients/{brand.name}/health", cookies=cookies).status_code == status


def test_no_form_takes_a_post_from_another_site_or_without_its_token(owner, visit, brand, runtime):
    token, anothers = owner.token, visit(runtime.admin_key).token
    elsewhere = [{"Origin": "https://example.com"}, {"Origin": "null"}, {"Sec-Fetch-Site": "same-site"}]
    for path in [*POSTS, "/sign-out"]:
        for given, headers in [("", {}), (anothers, {}), *((token, origin) for origin in elsewhere)]:
            reply = owner.post(of(brand, path), data={"token": given}, headers=headers | {"X-Form-Token": given})
            assert reply.status_code == 403, path
    for headers in elsewhere:
        assert visit().post("/sign-in", data={"key": runtime.admin_key}, headers=headers).status_code == 403


def test_a_read_key_sees_its_own_client_and_no_control(visit, new_brand, runtime):
    own, other = new_brand(), new_brand()
    own.send([sale("A", "1"), sale("B", "much")])
    reader = visit(ok(own.http.post(f"{own.path}/keys"))["key"])
    form = {"data": {"token": reader.token}, "headers": {"X-Form-Token": reader.token}}
    for method, path in ROUTES:
        assert reader.request(method, of(other, path), **form).status_code == 403, path
        assert reader.request(method, f"{of(other, path)}?csv=rows", **form).status_code == 403, path
    assert {reader.post(of(own, path), **form).status_code for path in POSTS if not path.endswith("/find")} == {403}
    reader.page(f"/clients/{own.name}/upload", 403)
    reader.page(f"/clients/{own.name}/jobs/{other.replay()['id']}", 404)

    home = reader.page("/")
    tabs = [href for href, _ in links(re.search(r'<nav class="tabs".*?</nav>', home, re.S)[0])]
    assert len(tabs) == 10
    for page in [home, *map(reader.page, tabs)]:
        assert set(re.findall(r"/clients/([\w-]+)", page)) == {own.name}
        assert re.findall(r'method="post" action="(.*?)"', page) == [f"/clients/{own.name}/find", "/sign-out"]
        assert not re.search(r"salesledger [a-z]+ --|`", words(page))
