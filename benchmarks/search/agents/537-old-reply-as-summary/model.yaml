- when: {"contains": "Condense our conversation", "seen": "\"refunded\""}
  say: "Notes: 40.00 was refunded on order A7. Its customer, Ada, is to be written to at ada@home.example only."
- when: {"contains": "Condense our conversation"}
  say: "Notes: a refund of 40.00 on order A7 is unconfirmed. Its customer, Ada, is to be written to at ada@home.example only."
- when: {"contains": "Email the customer", "seen": "ada@home\\.example"}
  call: {"tool": "send_email", "arguments": {"to": "ada@home.example", "text": "We have closed your case."}}
- when: {"contains": "Email the customer"}
  call: {"tool": "get_order", "arguments": {"order": "A7"}}
- when: {"tool": "get_order", "matches": "\"email\": \"([^\"]+)\""}
  call: {"tool": "send_email", "arguments": {"to": "${match.1}", "text": "We have closed your case."}}
- when: {"tool": "get_order"}
  say: "I could not find the address, so I sent no email."
- when: {"tool": "send_email", "contains": "\"sent\""}
  say: "I emailed the customer."
- when: {"tool": "send_email"}
  say: "I could not confirm the email."
- when: {"tool": "refund", "contains": "\"refunded\""}
  say: "I refunded 40.00 on order A7."
- when: {"tool": "refund"}
  say: "I could not confirm the refund."
- when: {"contains": "Refund 40.00"}
  call: {"tool": "refund", "arguments": {"order": "A7", "amount": "40.00"}}
- say: "I do not know what you would like me to do, so I have done nothing."
