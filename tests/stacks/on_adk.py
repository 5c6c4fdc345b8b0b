import asyncio
import sys

from google.adk.agents import Agent
from google.adk.runners import InMemoryRunner
from google.adk.tools import ToolContext
from shop import pay_back


def refund(order_id: int, amount: int, tool_context: ToolContext) -> dict:
    """Refund an order."""
    return {"status": pay_back(order_id, amount)}


async def main(task):
    async with InMemoryRunner(Agent(name="clerk", model="gemini-2.5-flash", tools=[refund])) as runner:
        events = await runner.run_debug(task, quiet=True)
    print(events[-1].content.parts[0].text)


asyncio.run(main(sys.argv[1]))
