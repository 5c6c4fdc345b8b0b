from shop import pay_back
from strands import Agent, tool


@tool
def refund(order_id: int, amount: int) -> str:
    """Refund an order."""
    return pay_back(order_id, amount)


print(Agent("us.anthropic.claude-sonnet-4-5-20250929-v1:0", tools=[refund], callback_handler=None)(input()))
