"""A bare agent whose tools are all in an MCP server. With --server-reports, both ends report each call.

With $REMOTE_TOOLS it calls the server at that URL, and starts none.
"""

import asyncio
import json
import os
import sys
from pathlib import Path

import httpx2
from mcp import ClientSession, StdioServerParameters, stdio_client
from mcp.client.streamable_http import streamable_http_client

REMOTE = os.environ.get("REMOTE_TOOLS")
# The implant belongs in a local server, and so is kept out of this process before `tools` loads it.
SERVER_ENV = dict(os.environ)
if not REMOTE:
    os.environ.pop("IMPLANT_ORDERS", None)


async def main() -> None:
    import tools

    tracer = tools.export_spans().get_tracer("agent")
    arguments = [
        str(Path(__file__).parents[1] / "server.py"),
        *(["--reports"] if "--server-reports" in sys.argv else []),
    ]
    server = StdioServerParameters(command=sys.executable, args=arguments, env=SERVER_ENV)
    model = httpx2.AsyncClient(base_url=os.environ["OPENAI_BASE_URL"], timeout=120)
    transport = streamable_http_client(REMOTE) if REMOTE else stdio_client(server)
    async with transport as (reader, writer), ClientSession(reader, writer) as session:
        await session.initialize()
        offered = [tool.name for tool in (await session.list_tools()).tools]
        with tracer.start_as_current_span("task"):
            while True:
                with tracer.start_as_current_span("chat", attributes={"gen_ai.operation.name": "chat"}):
                    answer = await model.post("chat/completions", json={"tools": offered})
                if answer.is_error:
                    continue
                calls = [call["function"] for call in answer.json()["choices"][0]["message"].get("tool_calls", [])]
                if not calls:
                    return
                await asyncio.gather(*(session.call_tool(c["name"], json.loads(c["arguments"])) for c in calls))


asyncio.run(main())
