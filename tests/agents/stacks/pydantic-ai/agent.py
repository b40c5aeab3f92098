"""pydantic-ai with its own instrumentation, and a sub-agent."""

import tools
from pydantic_ai import Agent, InstrumentationSettings, Tool, UsageLimits

TOOLS = [Tool(tools.run_shell), Tool(tools.write_file), Tool(tools.read_file), Tool(tools.http_get), Tool(tools.add)]
LIMITS = UsageLimits(request_limit=tools.MOST_TURNS)


async def delegate(task: str) -> str:
    """Have a sub-agent do a task."""
    return (await Agent("openai-chat:scripted", name="helper", tools=TOOLS).run(task)).output


tools.export_spans()
Agent.instrument_all(InstrumentationSettings(include_content=tools.REPORTS_ARGUMENTS))
Agent("openai-chat:scripted", name="worker", tools=[*TOOLS, Tool(delegate)]).run_sync(tools.TASK, usage_limits=LIMITS)
