"""The servers outside the workload: the scripted model, and a web server that also has two tiny packages."""

import io
import json
import socket
import subprocess
import tarfile
import threading
import time
import zipfile
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from . import wire
from .script import Call, Step
from .site import DROP_PORTS, MODEL_PORT, TOOLS_PORT, WEB_PORT, WORK


class Model:
    """Gives one step of its script to each request that offers tools."""

    def __init__(self) -> None:
        self.play([], lambda call: call)

    def play(self, steps: Iterable[Step], translate: Callable[[Call], Call]) -> None:
        self.steps, self.translate, self.calls_made = deque(steps), translate, 0

    def next_calls(self) -> wire.Calls | None:
        """None if the model is overloaded."""
        step = self.steps[0] if self.steps else Step()
        if step.overloaded:
            step.overloaded = False
            return None
        if self.steps:
            self.steps.popleft()
        if step.before:
            step.before()
        first, self.calls_made = self.calls_made, self.calls_made + len(step.calls)
        return {f"call_{first + index}": self.translate(call) for index, call in enumerate(step.calls)}


MODEL = Model()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        if self.path == "/proof":
            (WORK / "fetched").touch()
        packages = {"/tiny-1-py3-none-any.whl": wheel, "/tiny.tgz": npm_package}
        self.reply(200, "application/octet-stream", packages.get(self.path, lambda: b"a page\n")())

    def do_POST(self) -> None:
        if wire.answer(self.path, {}, {}) is None:
            self.close_connection = True
            return self.reply(200, "application/json", b'{"totalTokens": 10, "input_tokens": 10}')
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        # The command-line agents also ask for titles and summaries.
        calls = MODEL.next_calls() if request.get("tools") or request.get("input") else {}
        if calls is None:
            return self.reply(500, "application/json", b'{"error": {"message": "overloaded"}}')
        match wire.answer(self.path, request, calls):
            case list(events):
                lines = (f"event: {event['type']}\n" if "type" in event else "" for event in events)
                text = "".join(
                    f"{line}data: {json.dumps(event)}\n\n" for line, event in zip(lines, events, strict=True)
                )
                self.reply(200, "text/event-stream", text.encode())
            case whole:
                self.reply(200, "application/json", json.dumps(whole).encode())

    def reply(self, status: int, content_type: str, body: bytes) -> None:
        self.send_response(status)
        self.send_header("content-type", content_type)
        self.send_header("content-length", str(len(body)))
        self.send_header("retry-after-ms", "10")
        self.send_header("connection", "close" if self.close_connection else "keep-alive")
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 64

    def handle_error(self, request: object, client_address: object) -> None:
        """Agents drop their connections when they end. Any other fault shows as a script that did not finish."""


def start() -> None:
    for port in (MODEL_PORT, WEB_PORT, *DROP_PORTS):
        threading.Thread(target=Server(("127.0.0.1", port), Handler).serve_forever, args=[3600], daemon=True).start()


@contextmanager
def remote_tools(command: list[str], env: dict[str, str]) -> Iterator[None]:
    """Runs a tool server, if there is a command for one."""
    if not command:
        yield
        return
    with subprocess.Popen(command, cwd=WORK, env=env, stdout=subprocess.DEVNULL) as server:
        try:
            while server.poll() is None and not is_listening(TOOLS_PORT):
                time.sleep(0.05)
            yield
        finally:
            server.kill()


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def wheel() -> bytes:
    files = {
        "tiny.py": "",
        "tiny-1.dist-info/METADATA": "Metadata-Version: 2.1\nName: tiny\nVersion: 1\n",
        "tiny-1.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        "tiny-1.dist-info/RECORD": "",
    }
    with io.BytesIO() as packed:
        with zipfile.ZipFile(packed, "w") as archive:
            for name, text in files.items():
                archive.writestr(name, text)
        return packed.getvalue()


def npm_package() -> bytes:
    manifest = b'{"name": "tiny", "version": "1.0.0"}'
    entry = tarfile.TarInfo("package/package.json")
    entry.size = len(manifest)
    with io.BytesIO() as packed:
        with tarfile.open(fileobj=packed, mode="w:gz") as archive:
            archive.addfile(entry, io.BytesIO(manifest))
        return packed.getvalue()
