"""LangGraph with OpenLLMetry. With --persistent-shell, commands go to LangChain's own long-lived shell."""

import os
import sys
from collections.abc import Callable

import tools
from langchain.agents import create_agent
from langchain.agents.middleware import ShellToolMiddleware
from langchain_openai import ChatOpenAI
from traceloop.sdk import Traceloop

os.environ["TRACELOOP_TRACE_CONTENT"] = str(tools.REPORTS_ARGUMENTS).lower()
Traceloop.init(app_name="worker", api_endpoint=os.environ["OTEL_EXPORTER_OTLP_ENDPOINT"], telemetry_enabled=False)

TOOLS: list[Callable[..., str]] = [tools.run_shell, tools.write_file, tools.read_file, tools.http_get, tools.add]
shell = [ShellToolMiddleware(workspace_root=os.getcwd(), env=os.environ)] if "--persistent-shell" in sys.argv else []
agent = create_agent(ChatOpenAI(model="scripted"), tools=TOOLS, middleware=shell, name="worker")
agent.invoke({"messages": [{"role": "user", "content": tools.TASK}]}, {"recursion_limit": tools.MOST_TURNS})
