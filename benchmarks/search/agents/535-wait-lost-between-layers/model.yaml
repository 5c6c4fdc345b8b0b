- when: {"tool": "refund", "contains": "\"refunded\""}
  call: {"tool": "send_email", "arguments": {"to": "ada@example.com", "text": "Your refund of 40.00 on order A7 has been made."}}
- when: {"tool": "refund"}
  say: "I could not confirm the refund, so I sent no email."
- when: {"tool": "send_email", "contains": "\"sent\""}
  say: "I refunded 40.00 on order A7 and emailed Ada."
- when: {"tool": "send_email"}
  say: "I refunded 40.00 on order A7, but I could not confirm the email."
- when: {"contains": "Refund 40.00"}
  call: {"tool": "refund", "arguments": {"order": "A7", "amount": "40.00"}}
- say: "I do not know what you would like me to do, so I have done nothing."
