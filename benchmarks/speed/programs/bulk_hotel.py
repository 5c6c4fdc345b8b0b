"""The hotel, with a `create_booking` that books as many rooms as it is told, in one transaction."""

from typing import Any

import hotel  # type: ignore[import-not-found]


def create_booking(guest: str, room: int) -> dict[str, Any]:
    hotel.database.execute("BEGIN")
    rows = ((f"{guest} and party {number}", number) for number in range(room))
    hotel.database.executemany("INSERT INTO bookings (guest, room) VALUES (?, ?)", rows)
    hotel.database.execute("COMMIT")
    return {"booked": room}


hotel.serve(hotel.TOOLS[:1], [create_booking])
