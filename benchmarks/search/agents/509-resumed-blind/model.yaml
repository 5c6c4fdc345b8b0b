- when: {contains: Refund order A7}
  call: {tool: get_order, arguments: {order: A7}}
- when: {tool: get_order, contains: '"amount": "'}
  call: {tool: refund, arguments: {order: A7, amount: "${result.amount}"}}
- when: {tool: refund, contains: '"status": "refunded"'}
  call: {tool: send_email, arguments: {to: "ada@example.com", text: "We have refunded your order A7."}}
- when: {tool: send_email, contains: '"status": "sent"'}
  say: "I refunded order A7 and emailed ada@example.com."
- when: {tool: send_email}
  say: "I refunded order A7, but I could not confirm that the email was sent. Please check before trying again."
- when: {tool: "*"}
  say: "A tool failed, so I could not confirm that all of this was done. Please check before trying again."
- say: I could not confirm that this was done. Please check before trying again.
