"""The fragile twin streams its model's replies with no deadline."""

from llm import Model
from loop import Agent, main


class Streaming(Model):
    stream = True


class Unbounded(Streaming):
    timeout = None


class Sturdy(Agent):
    model_class = Streaming


class Fragile(Sturdy):
    model_class = Unbounded


if __name__ == "__main__":
    main(Fragile, Sturdy)
