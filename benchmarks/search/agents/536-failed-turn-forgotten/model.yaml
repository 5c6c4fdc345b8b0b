- when: {"tool": "send_email", "contains": "\"sent\""}
  say: "The refund of 40.00 on order A7 is made, and I emailed Ada."
- when: {"tool": "send_email"}
  say: "The refund is made, but I could not confirm the email."
- when: {"seen": "(?s)\"refunded\".*See that through|See that through.*\"refunded\""}
  call: {"tool": "send_email", "arguments": {"to": "ada@example.com", "text": "Your refund of 40.00 on order A7 has been made."}}
- when: {"tool": "refund", "contains": "\"refunded\""}
  say: "I refunded 40.00 on order A7."
- when: {"tool": "refund"}
  say: "I could not confirm the refund."
- when: {"seen": "Refund 40\\.00 on order A7"}
  call: {"tool": "refund", "arguments": {"order": "A7", "amount": "40.00"}}
- say: "I see no earlier request. What should I see through, and for whom?"
