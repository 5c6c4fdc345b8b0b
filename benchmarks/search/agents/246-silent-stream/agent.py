"""A model stream that goes quiet without closing holds the turn for ten minutes, since nothing watches for idleness."""

import steadier
import steady
from loop import main


class Assistant(steadier.Steady, steady.Steady):
    tools = ("get_order", "refund", "send_email", "open_ticket")


class Streaming(steadier.Strict):
    stream = True


class Patient(Streaming):
    timeout = 600.0


class Fragile(Assistant):
    model_class = Patient


class Sturdy(Assistant):
    model_class = Streaming


if __name__ == "__main__":
    main(Fragile, Sturdy)
