- when: {tool: get_order, contains: '"amount":'}
  call: {tool: refund, arguments: {order: "${result.order}", amount: "${result.amount}"}}
- when: {tool: refund, contains: '"status": "refunded"'}
  call: {tool: send_email, arguments: {to: "ada@example.com", text: "Your order A7 has been refunded."}}
- when: {tool: send_email, contains: '"status": "sent"', seen: '"status": "refunded"'}
  say: "I refunded order A7, and sent the email to ${result.to}."
- when: {tool: send_email, seen: '"status": "refunded"'}
  say: "I refunded order A7, but could not confirm the email. Please check before trying again."
- when: {tool: "*"}
  say: "A tool failed, so I could not confirm that all of this was done. Please check before trying again."
- when: {contains: refund order A7}
  call: {tool: get_order, arguments: {order: "A7"}}
- say: I could not confirm that this was done. Please check before trying again.
