"""A refund agent that is a Temporal workflow. It has a fixed task queue and address, and knows nothing of Faultkeep."""

import asyncio
import os
import sqlite3
import sys
from contextlib import closing
from datetime import timedelta

from temporalio import activity, workflow

with workflow.unsafe.imports_passed_through():
    from agents import Agent, Runner
    from temporalio.client import Client
    from temporalio.contrib import openai_agents
    from temporalio.worker import Worker


@activity.defn
async def refund(order: int, amount: int) -> str:
    """Refund an amount of dollars on an order."""
    info = activity.info()
    # This is the same in every attempt at one activity.
    key = f"{info.workflow_run_id}-{info.activity_id}" if os.environ.get("IDEMPOTENT") else None
    with closing(sqlite3.connect(os.environ["SHOP_DB"])) as shop, shop:
        shop.execute(
            "INSERT OR IGNORE INTO refunds (order_id, amount, idempotency_key) VALUES (?, ?, ?)", (order, amount, key)
        )
    return f"Refunded {amount} dollars on order {order}."


@workflow.defn
class Support:
    @workflow.run
    async def run(self, request: str) -> str:
        # With no retry policy, Temporal tries an activity again until it succeeds.
        tool = openai_agents.workflow.activity_as_tool(refund, start_to_close_timeout=timedelta(seconds=30))
        agent = Agent(name="Support", instructions="You refund orders.", tools=[tool])
        return (await Runner.run(agent, request)).final_output


async def main(request: str) -> None:
    client = await Client.connect("localhost:7233", plugins=[openai_agents.OpenAIAgentsPlugin()])
    async with Worker(client, task_queue="support", workflows=[Support], activities=[refund]):
        print(await client.execute_workflow(Support.run, request, id="support-request", task_queue="support"))


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1]))
