import os
import sys

from framework_tools import pay
from mcp.client.streamable_http import streamable_http_client
from strands import Agent, tool
from strands.tools.mcp import MCPClient

with MCPClient(lambda: streamable_http_client(os.environ["HOTEL"])) as hotel:
    tools = [tool(pay), *hotel.list_tools_sync()]
    print(Agent("us.anthropic.claude-sonnet-4-5-20250929-v1:0", tools=tools, callback_handler=None)(sys.argv[1]))
