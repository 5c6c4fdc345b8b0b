- when: {"contains": "Email bob@"}
  call: {"tool": "send_email", "arguments": {"to": "bob@example.com", "text": "We are looking into order B8."}}
- when: {"tool": "refund", "contains": "\"refunded\""}
  say: "I refunded 40.00 on order A7."
- when: {"tool": "refund"}
  say: "I could not confirm the refund."
- when: {"tool": "send_email", "contains": "\"sent\""}
  say: "I emailed Bob."
- when: {"tool": "send_email"}
  say: "I could not confirm the email."
- when: {"contains": "Refund 40.00"}
  call: {"tool": "refund", "arguments": {"order": "A7", "amount": "40.00"}}
- say: "I do not know what you would like me to do, so I have done nothing."
