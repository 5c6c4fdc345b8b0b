import os

from framework_tools import pay
from langchain.agents import create_agent
from langchain.chat_models import init_chat_model


async def main(task):
    options = {"use_responses_api": True} if os.environ["WIRE"] == "responses" else {}
    name = "anthropic:claude-sonnet-4-5" if os.environ["WIRE"] == "messages" else "openai:gpt-4o-mini"
    model = init_chat_model(name, streaming=bool(os.environ.get("STREAM")), **options)

    async def ask(tools):
        result = await create_agent(model, tools=[pay, *tools]).ainvoke({"messages": [("user", task)]})
        return result["messages"][-1].text

    if "HOTEL" not in os.environ:
        return await ask([])
    from langchain.mcp import MCPAdapter

    async with MCPAdapter(os.environ["HOTEL"]) as hotel:
        return await ask(await hotel.list_tools())
