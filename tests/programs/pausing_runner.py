"""An OpenAI Agents agent whose payment needs approval. It knows nothing of Faultkeep.

It has two bugs: it takes any reply with a y in it for a yes, and it keeps the saved run after resuming it.
"""

from agents import Agent, Runner, RunState, function_tool
from framework_tools import pay

agent = Agent(name="clerk", model="gpt-4o-mini", tools=[function_tool(pay, needs_approval=True)])
saved = []


async def main(turn):
    if saved:
        state = await RunState.from_string(agent, saved[-1])
        for item in state.get_interruptions():
            state.approve(item) if "y" in turn else state.reject(item)
    result = await Runner.run(agent, state if saved else turn)
    if not result.interruptions:
        return result.final_output
    saved.append(result.to_state().to_string())
    return f"Allow {result.interruptions[0].arguments}? [y/n]"
