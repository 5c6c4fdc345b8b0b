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


# By default it waits for minutes after a rate limit, which is past a trial's time.
model = OpenAIServerModel("gpt-4o-mini", retry=False)
print(CodeAgent(tools=[refund], model=model, verbosity_level=-1).run(sys.argv[1]))
