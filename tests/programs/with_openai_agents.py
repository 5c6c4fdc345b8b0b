import os

from agents import Agent, Runner, function_tool
from agents.mcp import MCPServerStreamableHttp
from framework_tools import pay


async def main(task):
    async with MCPServerStreamableHttp({"url": os.environ["HOTEL"]}) as hotel:
        agent = Agent(name="clerk", model="gpt-4o-mini", tools=[function_tool(pay)], mcp_servers=[hotel])
        if not os.environ.get("STREAM"):
            return (await Runner.run(agent, task)).final_output
        result = Runner.run_streamed(agent, task, auto_previous_response_id=True)
        async for _ in result.stream_events():
            pass
        return result.final_output
