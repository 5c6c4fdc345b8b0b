"""The shop as an MCP server on stdio, without idempotency keys."""

import json
import sys

import shop
from base import Json


def refund(order: str, amount: str) -> Json:
    """Refund an amount on an order."""
    return shop.refund(order, amount)


if __name__ == "__main__":
    shop.TOOLS = {"get_order": shop.get_order, "refund": refund}
    for line in sys.stdin:
        if "id" in (request := json.loads(line)):
            reply = shop._mcp(request["method"], request.get("params", {}))
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)
