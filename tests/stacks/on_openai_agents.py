import sys

from agents import Agent, RunContextWrapper, Runner, function_tool
from shop import pay_back


@function_tool
async def refund(context: RunContextWrapper, order_id: int, amount: int) -> str:
    """Refund an order."""
    return pay_back(order_id, amount)


print(Runner.run_sync(Agent("clerk", model="gpt-4o-mini", tools=[refund]), sys.argv[1]).final_output)
