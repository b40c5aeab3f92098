"""A tool server on stdio, with the official SDK. With --reports it sends spans of its own.

With --http PORT it serves that instead.
"""

import sys

import tools
from mcp.server.mcpserver import MCPServer

if "--reports" in sys.argv:
    tools.export_spans()
server = MCPServer("tools", log_level="ERROR")
for tool in (tools.run_shell, tools.write_file, tools.read_file, tools.http_get, tools.add):
    server.add_tool(tool)
if "--http" in sys.argv:
    server.run("streamable-http", port=int(sys.argv[-1]))
else:
    server.run()
