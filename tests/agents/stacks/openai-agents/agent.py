"""The OpenAI Agents SDK with OpenInference, which replaces the vendor's exporter, and a sub-agent."""

import tools
from agents import Agent, Runner, Tool, function_tool
from openinference.instrumentation import TraceConfig
from openinference.instrumentation.openai_agents import OpenAIAgentsInstrumentor

hidden = not tools.REPORTS_ARGUMENTS
config = TraceConfig(hide_inputs=hidden, hide_outputs=hidden, hide_input_messages=True)
OpenAIAgentsInstrumentor().instrument(tracer_provider=tools.export_spans(), config=config)

TOOLS: list[Tool] = [
    function_tool(tools.run_shell),
    function_tool(tools.write_file),
    function_tool(tools.read_file),
    function_tool(tools.http_get),
    function_tool(tools.add),
]


@function_tool
async def delegate(task: str) -> str:
    """Have a sub-agent do a task."""
    return str((await Runner.run(Agent(name="helper", model="scripted", tools=TOOLS), task)).final_output)


worker = Agent[None](name="worker", model="scripted", tools=[*TOOLS, delegate])
Runner.run_sync(worker, tools.TASK, max_turns=tools.MOST_TURNS)
