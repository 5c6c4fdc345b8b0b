import sys

from crewai import Agent, Crew, Task
from crewai.tools import BaseTool
from shop import pay_back


class RefundTool(BaseTool):
    name: str = "Refund"
    description: str = "Refund an order."

    def _run(self, order_id: int, amount: int) -> str:
        return pay_back(order_id, amount)


clerk = Agent(role="Clerk", goal="Serve customers.", backstory="A clerk.", llm="gpt-4o-mini", tools=[RefundTool()])
task = Task(description=sys.argv[1], expected_output="What was done.", agent=clerk)
print(Crew(agents=[clerk], tasks=[task]).kickoff().raw)
