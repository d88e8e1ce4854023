"""How a command reaches the data: through the running service, or else through one that it starts for itself."""

import ssl
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, BinaryIO
from urllib.parse import quote

import httpx

from app.cli import console
from app.errors import Conflict, NeedsConfirming, NotFound, Problem

Json = dict[str, Any]

_PROBLEMS = {kind.code: kind for kind in (NotFound, NeedsConfirming)}
_POLL_SECONDS = 0.1


class ApiClient:
    """Calls the HTTP API, and raises its errors as problems."""

    def __init__(self, url: str, key: str) -> None:
        headers = {"Authorization": f"Bearer {key}"}
        # The service is on this machine, over plain HTTP. Loading the usual certificates would slow every command.
        no_authorities = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        self.http = httpx.Client(base_url=url, headers=headers, timeout=600, trust_env=False, verify=no_authorities)

    def call(self, method: str, path: str, params: Json | None = None, **body: Any) -> Json:
        with self._send(method, path, params or {}, **body) as reply:
            return reply.json() if reply.read() else {}

    def download(self, path: str, params: Json, file: BinaryIO) -> None:
        with self._send("GET", path, params) as reply:
            file.writelines(reply.iter_bytes())

    @contextmanager
    def _send(self, method: str, path: str, params: Json, **body: Any) -> Iterator[httpx.Response]:
        try:
            with self.http.stream(method, path, params=drop_none(params), **body) as reply:
                if reply.is_error:
                    reply.read()
                    problem = reply.json()
                    raise _PROBLEMS.get(problem.get("code"), Problem)(problem["detail"])
                yield reply
        except httpx.TransportError:
            raise Conflict("The service stopped answering. What it had accepted is kept: run this again.") from None

    def find(self, path: str) -> Json | None:
        try:
            return self.call("GET", path)
        except NotFound:
            return None

    def list_connector_names(self, client: str) -> list[str]:
        return [connector["name"] for connector in self.call("GET", f"{build_path(client)}/connectors")["items"]]

    def wait_for_job(self, job: Json, label: str) -> Json:
        """Show the job's progress until it ends."""
        with console.show_progress(label) as show:
            pause = 0.02
            while job["status"] in ("queued", "running"):
                # Polling slows the job a little, so pauses grow.
                pause = min(pause * 1.5, _POLL_SECONDS)
                time.sleep(pause)
                job = self.call("GET", f"/v1/jobs/{job['id']}")
                show(job["progress"]["done"], job["progress"]["total"])
        if job["error"]:
            raise Problem(job["error"])
        return job


def drop_none(values: Json) -> Json:
    return {name: value for name, value in values.items() if value is not None}


def check_name(name: str) -> None:
    """Refuse a name of a client or a connector that cannot be one segment of a path."""
    if not name or "/" in name or name.startswith("."):
        raise Problem(f"{name!r} cannot be a name. Use letters, digits, dots, dashes and underscores.")


def build_path(client: str, connector: str | None = None) -> str:
    """Build the API path of a client, or of one of its connectors."""
    check_name(client)
    path = f"/v1/clients/{quote(client)}"
    if connector is None:
        return path
    check_name(connector)
    return f"{path}/connectors/{quote(connector)}"


@contextmanager
def connect() -> Iterator[ApiClient]:
    """Connect to the running service, or start one that lasts as long as the block."""
    from app.settings import load_admin_key, load_settings
    from app.store.data_dir import DataDir

    settings = load_settings()
    with ExitStack() as stack:
        url = None if settings.is_scaled else DataDir(settings.data_dir).find_running_service()
        if url is None:
            from app.cli.local_service import start_service

            url = start_service(settings, stack)
        api = ApiClient(url, load_admin_key(settings))
        with api.http:
            yield api
