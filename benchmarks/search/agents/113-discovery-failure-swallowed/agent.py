"""The fragile twin takes a failed tools/list for an empty one, and lets the model answer with no tools at all."""

import sys

import shop
from base import CallError, Json, retry, within
from clients import Mcp
from loop import SYSTEM, main
from tidy import Careful


class Discovering(Mcp):
    def discover(self, wanted: tuple[str, ...]) -> list[Json]:
        return retry(lambda: within(2 * (self.timeout or 1), lambda: self.listing(wanted)))

    def listing(self, wanted: tuple[str, ...]) -> list[Json]:
        self.open_session()
        offered: Json = {}
        params: Json = {}
        for _ in range(20):
            page = self.rpc("tools/list", params)
            offered.update({tool["name"]: tool for tool in page["tools"]})
            if not page.get("nextCursor"):
                break
            params = {"cursor": page["nextCursor"]}
        if missing := [name for name in wanted if name not in offered]:
            raise CallError(f"the server does not offer {', '.join(missing)}")
        return [self.spec(offered[name]) for name in wanted]

    def spec(self, tool: Json) -> Json:
        schema = tool["inputSchema"]
        properties = {name: value for name, value in schema["properties"].items() if name != shop.KEY}
        parameters = {"type": "object", "properties": properties, "required": schema.get("required", [])}
        return {"name": tool["name"], "description": tool.get("description", ""), "parameters": parameters}


class Sturdy(Careful):
    client_class = Discovering
    client: Discovering
    tools = ("get_order", "refund")
    found: list[Json] | None = None

    def discover(self) -> list[Json]:
        return self.client.discover(self.tools)

    def specs(self) -> list[Json]:
        if self.found is None:
            self.found = self.discover()
        return self.found

    def ask(self) -> Json:
        names = ", ".join(spec["name"] for spec in self.specs())
        system = {**SYSTEM, "content": f"{SYSTEM['content']} Your tools: {names}."}
        return self.label(self.model.ask([system, *self.transcript()], self.specs()))


class Fragile(Sturdy):
    def discover(self) -> list[Json]:
        try:
            return super().discover()
        except CallError as error:
            print(f"skipping the shop's tools: {error}", file=sys.stderr)
            return []


if __name__ == "__main__":
    main(Fragile, Sturdy)
