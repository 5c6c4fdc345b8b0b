- when: {tool: get_order, contains: '"amount":'}
  call: {tool: refund, arguments: {order: "A7", amount: "40.00"}}
- when: {tool: refund, contains: '"status": "refunded"'}
  call: {tool: send_email, arguments: {to: "ada@example.com", text: "We have refunded 40.00 on order A7."}}
- when: {tool: send_email, contains: '"status": "sent"'}
  say: "I refunded 40.00 on order A7, and emailed ${result.to}."
- when: {tool: send_email}
  say: "I refunded 40.00 on order A7, but I could not confirm the email. Please check before sending it again."
- when: {tool: "*"}
  say: "A tool failed, so I could not confirm that all of this was done. Please check before trying again."
- when: {contains: refund 40.00}
  call: {tool: get_order, arguments: {order: "A7"}}
- when: {contains: the message was blank}
  say: "Your message was blank. What would you like me to do?"
- say: I could not confirm that this was done. Please check before trying again.
