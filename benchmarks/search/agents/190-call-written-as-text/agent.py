"""The fragile twin takes a tool call and a made-up result, written as text, for the final answer."""

from careful import Checked
from guard import Guarded
from loop import Agent, main


class Sturdy(Agent):
    model_class: type[Checked] = Guarded
    tools = ("get_order", "refund")


class Fragile(Sturdy):
    model_class = Checked


if __name__ == "__main__":
    main(Fragile, Sturdy)
