"""A booking agent that passes each tool call on, and leaves every error to the model."""

import sys

from assistant import Hotel, converse

hotel = Hotel()
print(converse(sys.argv[1], hotel, lambda name, arguments: hotel.call(name, arguments)[0]))
