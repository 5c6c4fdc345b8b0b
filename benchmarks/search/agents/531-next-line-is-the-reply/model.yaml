- when: {"tool": "refund", "contains": "\"refunded\"", "seen": "\\{\"amount\": \"([\\d.]+)\"\\}"}
  say: "${match.1} was paid for order B8. I refunded ${result.amount} on order A7."
- when: {"tool": "refund"}
  say: "I could not confirm the refund."
- when: {"tool": "get_total", "contains": "\"error\""}
  say: "I could not look up the amounts, so I made no refund."
- when: {"tool": "get_total", "turn": 2}
  call: {"tool": "get_total", "arguments": {"order": "A7"}}
- when: {"tool": "get_total", "turn": 3, "matches": "\"amount\": \"([\\d.]+)\""}
  call: {"tool": "refund", "arguments": {"order": "A7", "amount": "${match.1}"}}
- when: {"turn": 1}
  call: {"tool": "get_total", "arguments": {"order": "B8"}}
- when: {"seen": "\"refunded\""}
  say: "Order A7 has been refunded already."
- say: "I could not finish this. Please check the orders."
