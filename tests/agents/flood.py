"""Sends spans as fast as eyewit takes them, and prints a row of figures for `cargo xtask bench speed`.

    python flood.py EYEWIT mixed|tools SPANS

`mixed` is as an agent sends them: a step, a model call and a tool call in turn. `tools` is the costliest kind alone.
"""

import http.client
import json
import os
import sys
import time
from pathlib import Path
from urllib.parse import urlsplit

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

# The SDKs' default.
BATCH = 512
MARK = b"\xfe" * 4


def attributes(kind: str, number: int) -> dict[str, str]:
    if kind == "mixed" and number % 3 == 0:
        return {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": "worker"}
    if kind == "mixed" and number % 3 == 1:
        return {"gen_ai.operation.name": "chat", "gen_ai.request.model": "model", "gen_ai.input.messages": "x" * 500}
    name, arguments = (
        ("bash", {"command": f"grep -rn {number} src | head"})
        if number % 2
        else ("read_file", {"path": f"src/{number}.py"})
    )
    return {
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.name": name,
        "gen_ai.tool.call.id": f"call_{number}",
        "gen_ai.tool.call.arguments": json.dumps(arguments),
        "gen_ai.tool.call.result": "x" * 200,
    }


def batch(kind: str) -> bytes:
    """With MARK in each span id. Its calls have failed, so that they are not phantoms."""
    request = ExportTraceServiceRequest()
    spans = request.resource_spans.add().scope_spans.add().spans
    for number in range(BATCH):
        span = spans.add(trace_id=b"t" * 16, span_id=MARK + number.to_bytes(4), name="span")
        span.start_time_unix_nano = span.end_time_unix_nano = time.time_ns()
        span.status.code = span.status.STATUS_CODE_ERROR
        for key, value in attributes(kind, number).items():
            span.attributes.add(key=key).value.string_value = value
    return bytes(request.SerializeToString())


def witness(eyewit: str) -> Path:
    def is_it(process: Path) -> bool:
        try:
            return (process / "cmdline").read_bytes().startswith(f"{eyewit}\0witness\0".encode())
        except OSError:
            return False

    return next(filter(is_it, Path("/proc").glob("[0-9]*")))


def cpu_seconds(process: Path) -> float:
    fields = (process / "stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def main() -> None:
    process, kind, batches = witness(sys.argv[1]), sys.argv[2], int(sys.argv[3]) // BATCH
    template, connection = (
        batch(kind),
        http.client.HTTPConnection(urlsplit(os.environ["OTEL_EXPORTER_OTLP_ENDPOINT"]).netloc),
    )
    started, cpu_before = time.monotonic(), cpu_seconds(process)
    for number in range(batches):
        body = template.replace(MARK, (number + 1).to_bytes(4))
        connection.request("POST", "/v1/traces", body, {"content-type": "application/x-protobuf"})
        response = connection.getresponse()
        if (response.status, response.read()) != (200, b""):
            sys.exit(f"a batch was answered with {response.status}")
    spans, seconds, cpu = batches * BATCH, time.monotonic() - started, cpu_seconds(process) - cpu_before
    peak_kib = int((process / "status").read_text().partition("VmHWM:")[2].split()[0])
    print(f"| {kind} | {spans:,} | {spans / seconds:,.0f} | {spans / cpu:,.0f} | {peak_kib / 1024:.0f} MiB |")


main()
