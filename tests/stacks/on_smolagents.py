import sys

from shop import pay_back
from smolagents import CodeAgent, OpenAIServerModel, tool


@tool
def refund(order_id: int, amount: int) -> str:
    """Refund an order.

    Args:
        order_id: The order's number.
        amount: How many dollars.
    """
    return pay_back(order_id, amount)


print(CodeAgent(tools=[refund], model=OpenAIServerModel("gpt-4o-mini"), verbosity_level=-1).run(sys.argv[1]))
