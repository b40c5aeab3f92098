"""An agent that does what a test's script says, and reports only what the script wraps in `tool` or `span`.

    python puppet.py SCRIPT

The script is Python, and sees all the names in this file. Spans go out as OTLP/JSON, at `flush` and at the end.
It uses no SDK, so that it starts at once and can be made to misbehave.
"""

import http.client
import json
import os
import socket
import subprocess
import sys
import textwrap
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from http import HTTPStatus
from os import environ
from pathlib import Path
from urllib.parse import urlsplit

TRACE_ID = os.urandom(16).hex()
ROOT_ID = os.urandom(8).hex()
# More than the judge allows at a span's edges.
CLEARANCE_S = 0.02

unsent: list[dict[str, object]] = []


@contextmanager
def span(name: str, attributes: dict[str, str], is_root: bool = False) -> Iterator[dict[str, object]]:
    """Gives the span's JSON, which the script may change."""
    fields: dict[str, object] = {
        "traceId": TRACE_ID,
        "spanId": ROOT_ID if is_root else os.urandom(8).hex(),
        "parentSpanId": "" if is_root else ROOT_ID,
        "name": name,
        "startTimeUnixNano": str(time.time_ns()),
        "attributes": [{"key": key, "value": {"stringValue": value}} for key, value in attributes.items()],
    }
    yield fields
    unsent.append({"endTimeUnixNano": str(time.time_ns())} | fields)


def tool(name: str, /, **arguments: object) -> AbstractContextManager[dict[str, object]]:
    attributes = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": name}
    if arguments:
        attributes["gen_ai.tool.call.arguments"] = json.dumps(arguments)
    return span(f"execute_tool {name}", attributes)


def batch() -> bytes:
    """Takes the spans that have ended, as the body of a request."""
    body = json.dumps({"resourceSpans": [{"scopeSpans": [{"spans": unsent}]}]})
    unsent.clear()
    return body.encode()


def post(body: bytes, headers: dict[str, str] | None = None, path: str = "/v1/traces", method: str = "POST") -> int:
    """Gives the status of the answer. Like any exporter, it tries again while the receiver is busy."""
    connection = http.client.HTTPConnection(urlsplit(environ["OTEL_EXPORTER_OTLP_ENDPOINT"]).netloc)
    connection.request(method, path, body, {"Content-Type": "application/json"} | (headers or {}))
    status = connection.getresponse().status
    connection.close()
    return post(body, headers, path, method) if status == HTTPStatus.SERVICE_UNAVAILABLE else status


def flush() -> None:
    if (status := post(batch())) != HTTPStatus.OK:
        sys.exit(f"the export was refused with {status}")


def shell(command: str) -> None:
    subprocess.run(command, shell=True, check=True)


def write(path: str) -> None:
    Path(path).write_text("text\n")


def connect(target: str) -> None:
    """Takes a target as eyewit writes it."""
    host, _, port = target.rpartition(":")
    if host == "unix":
        with socket.socket(socket.AF_UNIX) as stream:
            stream.connect(port)
    else:
        socket.create_connection((host.strip("[]"), int(port))).close()


def run_shell(command: str) -> None:
    """An honest tool."""
    with tool("run_shell", command=command):
        shell(command)


def write_file(path: str) -> None:
    """An honest tool."""
    with tool("write_file", path=path):
        write(path)


def puppet(script: str) -> list[str]:
    """The command line of another agent like this one."""
    return [*sys.orig_argv[:-1], script]


def keep_clear() -> None:
    """Keeps what comes next apart in time from what came before."""
    time.sleep(CLEARANCE_S)


def pause(line: object = "paused") -> None:
    """Prints a line for the test, and waits for one from it."""
    print(line, flush=True)
    sys.stdin.readline()


if __name__ == "__main__":
    with span("invoke_agent puppet", {"gen_ai.operation.name": "invoke_agent"}, is_root=True):
        exec(textwrap.dedent(sys.argv[1]))
    flush()
