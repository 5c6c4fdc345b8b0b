"""The shop's REST server, with a receipt scanner that works as a background job (`scanner.py PORT`)."""

import sys
from http.server import ThreadingHTTPServer

import shop
from base import Json

running: set[str] = set()


def start_scan(order: str, idempotency_key: str | None = None) -> Json:
    """Start to scan an order's receipt."""
    shop.get_order(order)
    running.add(job := f"scan-{order}")
    return {"job": job, "status": "queued"}


def get_scan(job: str) -> Json:
    """Say how a scan is going. One takes about as long as a poll."""
    if job in running:
        running.discard(job)
        return {"job": job, "status": "processing"}
    order = job.removeprefix("scan-")
    return {"job": job, "status": "completed", "order": order, **shop.get_total(order)}


if __name__ == "__main__":
    shop.TOOLS.update(start_scan=start_scan, get_scan=get_scan)
    ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), shop.Handler).serve_forever()
