import sys

from langchain.agents import create_agent
from langchain.tools import ToolRuntime, tool
from shop import pay_back


@tool("refund")
def refund_order(order_id: int, amount: int, runtime: ToolRuntime) -> str:
    """Refund an order."""
    return pay_back(order_id, amount)


agent = create_agent("openai:gpt-4o-mini", [refund_order])
print(agent.invoke({"messages": [("user", sys.argv[1])]})["messages"][-1].text)
