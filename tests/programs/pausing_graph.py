"""A LangGraph agent that is interrupted before it pays. It knows nothing of Faultkeep."""

from framework_tools import pay
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

THREAD = {"configurable": {"thread_id": "1"}}
saver = InMemorySaver()


def main(turn):
    review = HumanInTheLoopMiddleware(interrupt_on={"pay": True})
    graph = create_agent("openai:gpt-4o-mini", tools=[pay], middleware=[review], checkpointer=saver)
    if graph.get_state(THREAD).interrupts:
        result = graph.invoke(Command(resume={"decisions": [{"type": "approve" if turn == "y" else "reject"}]}), THREAD)
    else:
        result = graph.invoke({"messages": [("user", turn)]}, THREAD)
    if "__interrupt__" in result:
        return f"Allow {result['__interrupt__'][0].value['action_requests'][0]['args']}? [y/n]"
    return result["messages"][-1].text
