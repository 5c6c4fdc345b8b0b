import asyncio
import os
import sys

from framework_tools import pay
from google.adk.agents import Agent
from google.adk.runners import InMemoryRunner
from google.adk.tools.mcp_tool import McpToolset, StreamableHTTPConnectionParams


async def main(task):
    hotel = McpToolset(connection_params=StreamableHTTPConnectionParams(url=os.environ["HOTEL"]))
    async with InMemoryRunner(Agent(name="clerk", model="gemini-2.5-flash", tools=[pay, hotel])) as runner:
        events = await runner.run_debug(task, quiet=True)
    print(events[-1].content.parts[0].text)


asyncio.run(main(sys.argv[1]))
