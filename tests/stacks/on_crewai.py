import sys

from crewai import LLM, Agent, Crew, Task
from crewai.tools import BaseTool
from shop import pay_back


class RefundTool(BaseTool):
    name: str = "Refund"
    description: str = "Refund an order."

    def _run(self, order_id: int, amount: int) -> str:
        return pay_back(order_id, amount)


# By default its three retry loops multiply, to 27 attempts at one model call, which explore reports too.
model = LLM(model="gpt-4o-mini", max_retries=0)
clerk = Agent(
    role="Clerk", goal="Serve customers.", backstory="A clerk.", llm=model, tools=[RefundTool()], max_retry_limit=0
)
task = Task(description=sys.argv[1], expected_output="What was done.", agent=clerk)
print(Crew(agents=[clerk], tasks=[task]).kickoff().raw)
