"""The dashboard as a browser without scripts sees it."""

import csv
import html
import io
import re
import ssl
from decimal import Decimal

import httpx

from app.lazy import lazy

# These visits are plain HTTP, and loading the trusted certificates costs more than most pages do.
_NO_TLS = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


class Visitor(httpx.Client):
    def __init__(self, admin, key=None):
        super().__init__(base_url=admin.base_url, timeout=60, verify=_NO_TLS)
        if key:
            assert self.post("/sign-in", data={"key": key}).status_code == 303

    def page(self, path, status=200, **query):
        reply = self.get(path, params=query or None, follow_redirects=True)
        assert reply.status_code == status, words(reply.text)
        return reply.text

    def csv(self, path, name, **query):
        return list(csv.DictReader(io.StringIO(self.page(path, csv=name, **query).removeprefix("\ufeff"))))

    @lazy
    def token(self):
        return fields(self.page("/clients/", 404))["token"]

    def submit(self, path, **form):
        return self.post(path, data={"token": self.token} | form)

    def upload(self, step, content, client, **options):
        query = {"client": client} | options
        return self.post(f"/upload/{step}", content=content, params=query, headers={"X-Form-Token": self.token})


def words(page):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", page)).split())


def links(page):
    return [
        (html.unescape(href), words(text))
        for href, text in re.findall(r'<a [^>]*?href="(.*?)".*?>(.*?)</a>', page, re.S)
    ]


def link(page, text):
    return next(href for href, its_text in links(page) if its_text == text)


def fields(page):
    return {
        name: html.unescape(value)
        for name, value in re.findall(r'<input type="hidden" name="(\w+)" value="(.*?)"', page)
    }


def amount(text):
    return Decimal(re.sub(r"[^\d.-]", "", text.replace("\N{MINUS SIGN}", "-")))
