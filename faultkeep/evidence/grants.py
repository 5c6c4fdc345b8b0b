"""The standing orders that are in force.

A signature never expires, and anyone who reaches the server can copy an order. So one counts only while it
is in the store too, and deleting its schedule takes it out.
"""

from dataclasses import dataclass

from faultkeep.evidence.store import Store
from faultkeep.payloads.schedules import ScheduleInput


@dataclass(frozen=True)
class Grants:
    store: Store

    def give(self, order: ScheduleInput) -> None:
        self.store.put(f"{_folder(order)}/order.json", order.model_dump_json().encode())

    def holds(self, order: ScheduleInput) -> bool:
        return self.store.has(f"{_folder(order)}/order.json")

    def withdraw(self, order: ScheduleInput) -> None:
        self.store.delete(_folder(order))

    def all(self) -> list[ScheduleInput]:
        found = (self.store.get(f"schedules/{name}/order.json") for name in self.store.names("schedules"))
        return [ScheduleInput.model_validate_json(data) for data in found if data]


def _folder(order: ScheduleInput) -> str:
    return f"schedules/{order.signature}"
