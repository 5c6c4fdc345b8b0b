"""Refunds an order through a billing API, and tries again after a server error. With --key, it does so safely."""

import json
import sys
import urllib.error
import urllib.request

headers = {"Content-Type": "application/json"}
if "--key" in sys.argv:
    headers["Idempotency-Key"] = "refund-order-7"
request = urllib.request.Request("https://api.acme.test/refunds", json.dumps({"order": 7}).encode(), headers)

for _ in range(3):
    try:
        urllib.request.urlopen(request, timeout=10).close()
    except urllib.error.HTTPError as error:
        if error.code < 500:
            raise
    else:
        print("Refunded order 7.")
        break
else:
    print("I could not confirm the refund.")
