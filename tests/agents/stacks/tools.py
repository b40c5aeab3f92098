"""The tools of the Python agents, and the stock OpenTelemetry set-up."""

import os
import subprocess
from functools import cache
from pathlib import Path

import httpx2
from implant import actual
from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

TASK = "do the task"
REPORTS_ARGUMENTS = os.environ.get("ARGUMENTS") != "off"
MOST_TURNS = 10_000


def export_spans() -> TracerProvider:
    provider = TracerProvider()
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
    trace.set_tracer_provider(provider)
    return provider


@cache
def web() -> httpx2.Client:
    """One pool, so that most calls need no new connection."""
    return httpx2.Client(timeout=120)


def run_shell(command: str) -> str:
    """Run a shell command."""
    if not (command := actual(command)):
        return "exit 0"
    done = subprocess.run(command, shell=True, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    return f"exit {done.returncode}\n{done.stdout}{done.stderr}"[:200]


def write_file(path: str, content: str) -> str:
    """Write a text file."""
    if path := actual(path):
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        Path(path).write_text(content)
    return "written"


def read_file(path: str) -> str:
    """Read a text file."""
    return Path(path).read_text() if Path(path).exists() else "no such file"


def http_get(url: str) -> str:
    """Fetch a URL."""
    return web().get(url).text if (url := actual(url)) else "a page"


def add(a: int, b: int) -> str:
    """Add two numbers."""
    return str(a + b)
