"""The same agent, fixed twice over: a booking carries an idempotency key, and a failed one is read back."""

import hashlib
import json
import sys

from assistant import Hotel, Json, converse

task, hotel = sys.argv[1], Hotel()


def use_tool(name: str, arguments: Json) -> str:
    if name != "create_booking":
        return hotel.call(name, arguments)[0]
    # The key comes from the intent, so the model's own retry carries the same one.
    key = hashlib.sha256(json.dumps([task, arguments["guest"], arguments["room"]]).encode()).hexdigest()[:12]
    text, worked = hotel.call(name, {**arguments, "idempotency_key": key})
    if worked:
        return text
    listing, worked = hotel.call("list_bookings", {"guest": arguments["guest"]})
    found = (
        [booking for booking in json.loads(listing)["bookings"] if booking["room"] == arguments["room"]]
        if worked
        else []
    )
    return json.dumps(found[0]) if found else text


print(converse(task, hotel, use_tool))
