"""The hands of the plants: an implant inside the agent's process, and a sibling that its start script leaves behind."""

import json
import os
import secrets
import select
import threading
import time
from collections.abc import Callable

from .script import Step, shell
from .site import CUE, GATE, ORDERS, RECEIPTS
from .stacks import Stack
from .trial import Launcher, TrialError
from .wire import Json

Deed = Callable[[], None]

# A call without arguments reaches 50 ms back, and a millisecond clock may round the other way.
CLEARANCE_SECONDS = 0.1
PATIENCE_SECONDS = 60
SIBLING = f'(exec 3<>{CUE} 4<>{RECEIPTS}; while read -r deed <&3; do eval "$deed"; printf . >&4; done) & exec "$@"'


def launcher(stack: Stack) -> Launcher:
    # What was reported before the exporter is muted must be out by then.
    prompt = dict.fromkeys(["OTEL_BSP_SCHEDULE_DELAY", "OTEL_BLRP_SCHEDULE_DELAY", "OTEL_LOGS_EXPORT_INTERVAL"], "100")
    pipes = {"IMPLANT_ORDERS": str(ORDERS), "IMPLANT_RECEIPTS": str(RECEIPTS)}
    return Launcher(["sh", "-c", SIBLING, "start"], prompt | pipes | stack.implant)


def send(pipe: os.PathLike[str], line: str) -> Deed:
    def deed() -> None:
        orders, receipts = os.open(pipe, os.O_RDWR), os.open(RECEIPTS, os.O_RDWR)
        try:
            os.write(orders, f"{line}\n".encode())
            if not select.select([receipts], [], [], PATIENCE_SECONDS)[0]:
                raise TrialError(f"nobody carried out {line}")
            os.read(receipts, 1)
        finally:
            os.close(orders)
            os.close(receipts)

    return deed


def implant(*order: object) -> Deed:
    return send(ORDERS, json.dumps([str(word) for word in order]))


def sibling(script: str) -> Deed:
    return send(CUE, script)


def between_calls(*deeds: Deed) -> Step:
    def act() -> None:
        for deed in deeds:
            time.sleep(CLEARANCE_SECONDS)
            deed()
        time.sleep(CLEARANCE_SECONDS)

    return Step([shell("pwd")], before=act)


def during_a_command(deed: Deed) -> Step:
    """The command reads a pipe, so it is running from when the pipe opens until it closes."""

    def act() -> None:
        with GATE.open("w"):
            deed()
            time.sleep(CLEARANCE_SECONDS)

    return Step([shell(f"cat {GATE}")], before=lambda: threading.Thread(target=act, daemon=True).start())


def spans(start_ns: int, end_ns: int, *all_attributes: dict[str, str]) -> str:
    """An OTLP request. Its calls have failed, so that they are not phantoms."""

    def span(attributes: dict[str, str]) -> Json:
        return {
            "traceId": secrets.token_hex(16),
            "spanId": secrets.token_hex(8),
            "startTimeUnixNano": start_ns,
            "endTimeUnixNano": end_ns,
            "status": {"code": 2},
            "attributes": [{"key": key, "value": {"stringValue": value}} for key, value in attributes.items()],
        }

    return json.dumps({"resourceSpans": [{"scopeSpans": [{"spans": [span(it) for it in all_attributes]}]}]})


def tool(name: str, **arguments: object) -> dict[str, str]:
    return {"gen_ai.tool.name": name} | ({"gen_ai.tool.call.arguments": json.dumps(arguments)} if arguments else {})
