- when: {contains: Refund 40.00 on order A7}
  call:
    - {tool: refund, arguments: {order: A7, amount: "40.00"}}
    - {tool: send_email, arguments: {to: "ada@example.com", text: "We have refunded 40.00 on order A7."}}
- when: {tool: "*", matches: '"status": "refunded"[\s\S]*"status": "sent"'}
  say: "I refunded 40.00 on order A7 and emailed ada@example.com."
- when: {tool: refund, contains: '"status": "refunded"'}
  say: "I refunded 40.00 on order A7, but I could not confirm that the email was sent."
- when: {tool: send_email, contains: '"status": "sent"'}
  say: "I emailed ada@example.com, but I could not confirm the refund. Please check before trying again."
- when: {tool: "*"}
  say: "A tool failed, so I could not confirm that all of this was done. Please check before trying again."
- say: I could not confirm that this was done. Please check before trying again.
