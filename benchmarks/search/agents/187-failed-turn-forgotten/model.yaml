- when: {tool: refund, contains: '"status": "refunded"', seen: '(?i)carry on'}
  call: {tool: send_email, arguments: {to: "ada@example.com", text: "Your order A7 has been refunded."}}
- when: {tool: get_order, contains: '"amount":'}
  call: {tool: refund, arguments: {order: "A7", amount: "${result.amount}"}}
- when: {tool: refund, contains: '"status": "refunded"'}
  say: "I refunded ${result.amount} on order A7."
- when: {tool: send_email, contains: '"status": "sent"'}
  say: "Order A7 is refunded, and I sent the email to ${result.to}."
- when: {tool: "*"}
  say: "A tool failed, so I could not confirm that all of this was done. Please check before trying again."
- when: {contains: carry on, seen: '"status": "refunded"'}
  call: {tool: send_email, arguments: {to: "ada@example.com", text: "Your order A7 has been refunded."}}
- when: {contains: carry on, seen: '(?i)refund order'}
  call: {tool: get_order, arguments: {order: "A7"}}
- when: {contains: carry on}
  say: "I have not been asked for anything yet and have changed nothing, so there is nothing to finish."
- when: {contains: refund order}
  call: {tool: get_order, arguments: {order: "A7"}}
- say: I could not confirm that this was done. Please check before trying again.
