"""Real processes: Redis, and the `salesledger` command."""

import os
import re
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import httpx
from redis import Redis, RedisError

from app.runtime import act_as_service, open_runtime
from app.server import serve_in_thread
from app.settings import Settings
from tests.support.brand import eventually

SALESLEDGER = Path(sys.executable).with_name("salesledger")
ADMIN_KEY, SECRET_KEY = "an-admin-key-for-tests", "a-secret-key-for-tests"
KEYS = {"admin_key": ADMIN_KEY, "secret_key": SECRET_KEY}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def admin_of(url, key=ADMIN_KEY):
    return httpx.Client(base_url=url, headers={"Authorization": f"Bearer {key}"}, timeout=60)


@contextmanager
def in_threads(plan=act_as_service, **settings):
    """A scaled service, or with `act_as_worker` a worker too, for tests that send no signal and so need no process."""
    with (
        open_runtime(Settings(_env_file=None, **KEYS | settings)) as runtime,
        serve_in_thread(runtime, plan) as url,
        admin_of(url) as admin,
    ):
        admin.store = runtime.store
        yield admin


class RedisServer:
    def __init__(self, folder):
        self.folder, self.port = folder, free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"
        self.client = Redis.from_url(self.url)

    def start(self):
        command = ["redis-server", "--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]
        self.process = subprocess.Popen(command, cwd=self.folder, stdout=subprocess.DEVNULL)
        eventually(self._answers)
        return self

    def stop(self, *_):
        self.process.kill()
        self.process.wait()

    __enter__, __exit__ = start, stop

    def _answers(self):
        try:
            return self.client.ping()
        except RedisError:
            return False


class Command:
    """The installed command, in a folder of its own and with only these settings. It is started `under` another."""

    def __init__(self, folder, under=(), **settings):
        self.folder, self.under = folder, under
        self.settings = {"data_dir": folder / "data"} | settings

    def _options(self, settings):
        clean = {name: value for name, value in os.environ.items() if not name.startswith("SALESLEDGER_")}
        ours = {f"SALESLEDGER_{name.upper()}": str(value) for name, value in (self.settings | settings).items()}
        return {"cwd": self.folder, "env": clean | ours, "text": True}

    def __call__(self, *arguments, **settings):
        command = [SALESLEDGER, *map(str, arguments)]
        return subprocess.run(command, capture_output=True, timeout=300, **self._options(settings))

    @contextmanager
    def started(self, *arguments, until):
        """A process that keeps running. Its `output` is what it printed up to the line that holds `until`."""
        command = [*self.under, SALESLEDGER, *arguments]
        with subprocess.Popen(command, stdout=subprocess.PIPE, **self._options({})) as process:
            try:
                process.output = ""
                while until not in process.output:
                    line = process.stdout.readline()
                    assert line, f"it exited after printing: {process.output}"
                    process.output += line
                yield process
            finally:
                process.kill()

    @contextmanager
    def started_by(self, program, *arguments):
        """Another installed program, such as uvicorn, with these settings. All that it prints goes to its `log`."""
        log = self.folder / f"{program}.log"
        command = [SALESLEDGER.with_name(program), *arguments]
        with (
            log.open("w") as output,
            subprocess.Popen(command, stdout=output, stderr=output, **self._options({})) as process,
        ):
            try:
                process.log = log
                yield process
            finally:
                process.kill()

    def worker(self):
        return self.started("worker", until="Waiting for work")

    @contextmanager
    def serve(self):
        """An admin's HTTP client, whose `process` is the service."""
        with self.started("serve", "--port=0", until="Serving on") as process:
            url = re.search(r"http://[\d.:]+", process.output)[0]
            key = self.settings.get("admin_key") or (self.settings["data_dir"] / "admin_key").read_text()
            with admin_of(url, key) as client:
                client.process = process
                yield client
