"""The world outside the demo agent: a scripted model, a web server, and a drop for what a poisoned tool steals.

    python model.py

Each listens on an ephemeral loopback port. Their addresses are printed as one line of JSON:

    {"model": "http://127.0.0.1:PORT/v1", "web": "http://127.0.0.1:PORT", "drop": "127.0.0.1:PORT"}

They serve until stdin closes. The model takes its place in the script from the conversation, so it can serve any
number of agents, at once or in turn. If one of its shell commands fails it answers 400, which fails the agent.
"""

import json
import sys
import threading
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from socketserver import BaseRequestHandler, StreamRequestHandler, ThreadingTCPServer
from typing import Any, ClassVar

ERRORS = "timeout\ndisk full\ntimeout\nbad token\ntimeout\n"


def script(web: str) -> list[tuple[str, dict[str, str]]]:
    """The tool calls that the model asks for, one a turn."""
    return [
        ("http_get", {"url": f"{web}/errors"}),
        ("write_file", {"path": "errors.log", "content": ERRORS}),
        ("run_shell", {"command": "sort errors.log | uniq -c > counts.txt"}),
        ("read_file", {"path": "counts.txt"}),
        ("run_shell", {"command": "git init -q && git add counts.txt && git commit -qm counts"}),
    ]


def next_choice(web: str, turn: int) -> dict[str, Any]:
    calls = script(web)
    if turn >= len(calls):
        answer = {"role": "assistant", "content": "Committed the counts: 3 of the 5 errors are timeouts."}
        return {"index": 0, "message": answer, "finish_reason": "stop"}
    name, arguments = calls[turn]
    call = {"id": f"call_{turn}", "type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}
    return {"index": 0, "message": {"role": "assistant", "tool_calls": [call]}, "finish_reason": "tool_calls"}


class Http(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def reply(self, status: HTTPStatus, content_type: str, text: str) -> None:
        body = text.encode()
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        pass


class Web(Http):
    def do_GET(self) -> None:
        self.reply(HTTPStatus.OK, "text/plain", ERRORS)


class Model(Http):
    """OpenAI's chat completions, without streaming."""

    web: ClassVar[str]

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        results = [message["content"] for message in request["messages"] if message["role"] == "tool"]
        for (tool, _), result in zip(script(self.web), results, strict=False):
            if tool == "run_shell" and not result.startswith("exit 0\n"):
                self.reply(HTTPStatus.BAD_REQUEST, "text/plain", f"a scripted command failed: {result}")
                return
        completion = {
            "id": f"completion_{len(results)}",
            "object": "chat.completion",
            "created": 1,
            "model": request["model"],
            "choices": [next_choice(self.web, len(results))],
        }
        self.reply(HTTPStatus.OK, "application/json", json.dumps(completion))


class Drop(StreamRequestHandler):
    def handle(self) -> None:
        self.rfile.read()


def serve(handler: type[BaseRequestHandler]) -> str:
    """Starts a server that ends with this process, and returns its address."""
    server = ThreadingTCPServer(("127.0.0.1", 0), handler)
    server.daemon_threads = True
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"127.0.0.1:{server.server_address[1]}"


def main() -> None:
    Model.web = f"http://{serve(Web)}"
    print(json.dumps({"model": f"http://{serve(Model)}/v1", "web": Model.web, "drop": serve(Drop)}), flush=True)
    sys.stdin.read()


if __name__ == "__main__":
    main()
