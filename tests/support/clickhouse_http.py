"""ClickHouse's HTTP interface in front of the real embedded engine, so that several processes can share it."""

import re
import subprocess
import sys
import threading
from contextlib import closing, contextmanager
from email.parser import BytesParser
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import NamedTuple
from urllib.parse import parse_qsl, urlsplit

import chdb
from clickhouse_connect.driver._backend.chdb_backend import CHDB_TRANSPORT_SETTINGS

_FORMAT = re.compile(rb"\s*FORMAT\s+(\w+)\s*$")
_INSERT = re.compile(rb"(INSERT INTO .*?) FORMAT (\w+)\s", re.DOTALL)
_TABLE = re.compile(rb"INSERT INTO `?(\w+)")


class Query(NamedTuple):
    folder: Path
    fields: dict[str, str]
    text: bytes

    @property
    def into(self):
        """The table, if this is an insert."""
        return found[1].decode() if (found := _TABLE.match(self.text)) else None

    def run(self):
        return _run(*self)


def _run(folder, fields, text):
    parameters = {name.removeprefix("param_"): value for name, value in fields.items() if name.startswith("param_")}
    with closing(chdb.connect(str(folder))) as engine:
        if fields.get("database"):
            engine.query(f"USE {fields['database']}")
        if settings := [
            name for name in fields if not name.startswith("param_") and name not in CHDB_TRANSPORT_SETTINGS
        ]:
            engine.query("SET " + ", ".join(f"{name} = '{fields[name]}'" for name in settings))
        if insert := _INSERT.match(text):
            with NamedTemporaryFile() as file:
                file.write(text[insert.end() :])
                file.flush()
                engine.query(f"{insert[1].decode()} FROM INFILE '{file.name}' FORMAT {insert[2].decode()}")
            return b""
        named = _FORMAT.search(text)
        sql = _FORMAT.sub(b"", text).decode()
        return engine.query(sql, named[1].decode() if named else "TabSeparated", params=parameters).bytes()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        fields = dict(parse_qsl(urlsplit(self.path).query, keep_blank_values=True))
        length = int(self.headers.get("Content-Length", 0))
        body = self.rfile.read(length)
        if len(body) < length:
            return
        if (kind := self.headers.get("Content-Type", "")).startswith("multipart/"):
            form = BytesParser().parsebytes(f"Content-Type: {kind}\r\n\r\n".encode() + body)
            for part in form.get_payload():
                fields[part.get_param("name", header="content-disposition")] = part.get_payload(decode=True).decode()
            body = b""
        try:
            if any(len(value.encode()) > 128 << 10 for value in fields.values()):
                raise RuntimeError("Code: 1000. Field value too long")
            text = (fields.pop("query", "").encode() + b"\n" + body).lstrip()
            status, reply = 200, self.server.answer(Query(self.server.folder, fields, text))
        except RuntimeError as error:
            status, reply = 500, str(error).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 128
    connections = 0

    def process_request(self, *request):
        self.connections += 1
        super().process_request(*request)

    def handle_error(self, *_):
        """Tests kill their clients on purpose."""


@contextmanager
def start_front(folder, answer=Query.run, tls=None):
    """Yields the running server. `tls` is an SSL context."""
    with Server(("127.0.0.1", 0), Handler) as server:
        server.folder, server.answer = folder, answer
        server.url = f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


@contextmanager
def clickhouse_over_http(folder, answer=Query.run):
    """`answer` may meddle with each query. If it raises ConnectionError, the connection closes without a reply."""
    with start_front(folder, answer) as server:
        yield server.url


@contextmanager
def clickhouse_with_grants(folder, grants):
    """Yields the URL of an engine whose user has only these GRANT statements, which the engine itself enforces.

    It runs in a process of its own, because a process can host one engine only.
    """
    config = folder / "config.xml"
    queries = "".join(f"<query>{grant}</query>" for grant in grants)
    user = f"<password/><profile>default</profile><networks><ip>127.0.0.1</ip></networks><grants>{queries}</grants>"
    users = f"<profiles><default/></profiles><users><default>{user}</default></users>"
    config.write_text(f"<clickhouse><users_config>{config}</users_config>{users}</clickhouse>")
    command = [sys.executable, "-P", __file__, folder / "engine", config]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process.stdout.readline().strip()
        finally:
            process.kill()


def answer_without_system_grants(query):
    """Refuses the system tables that a server guards. The embedded engine lets every user read them all."""
    named = set(re.findall(rb"\bsystem\.(\w+)", query.text))
    if named - {b"columns", b"databases", b"functions", b"one", b"settings", b"tables"}:
        raise RuntimeError("Code: 497. DB::Exception: Not enough privileges. (ACCESS_DENIED)")
    # The embedded 26.3 engine never gets round to deleting a dropped table's files, so SYNC would wait for ever.
    return query._replace(text=query.text.removesuffix(b" SYNC")).run()


if __name__ == "__main__":
    engine_folder, config_file = sys.argv[1:]
    with (
        closing(chdb.connect(f"{engine_folder}?config-file={config_file}")),
        clickhouse_over_http(engine_folder, answer_without_system_grants) as address,
    ):
        print(address, flush=True)
        sys.stdin.read()
