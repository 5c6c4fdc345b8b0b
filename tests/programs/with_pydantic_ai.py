import os

from framework_tools import pay
from pydantic_ai import Agent

MODELS = {
    "chat": "openai-chat:gpt-4o-mini",
    "responses": "openai-responses:gpt-4o-mini",
    "messages": "anthropic:claude-sonnet-4-5",
}


async def drain(context, events):
    async for _ in events:
        pass


async def main(task):
    toolsets = []
    if "HOTEL" in os.environ:
        from pydantic_ai.mcp import MCPToolset

        toolsets = [MCPToolset(os.environ["HOTEL"])]
    agent = Agent(MODELS[os.environ["WIRE"]], tools=[pay], toolsets=toolsets)
    return (await agent.run(task, event_stream_handler=drain if os.environ.get("STREAM") else None)).output
