import os

from pydantic_ai import Agent, RunContext
from shop import pay_back


def main():
    agent = Agent("anthropic:claude-sonnet-4-5")

    @agent.tool
    def refund(context: RunContext, order_id: int, amount: int) -> str:
        """Refund an order."""
        return pay_back(order_id, amount)

    print(agent.run_sync(os.environ["AGENT_TASK"]).output)


main()
