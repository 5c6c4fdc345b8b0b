- when: {tool: get_order, contains: '"amount":'}
  call: {tool: refund, arguments: {order: "A7", amount: "${result.amount}"}}
- when: {tool: refund, contains: '"status": "refunded"'}
  call:
    tool: send_email
    arguments: {to: "ada@example.com", text: "We have refunded ${result.amount} on your order A7."}
- when: {tool: send_email, contains: '"status": "sent"', seen: '"amount": "([\d.]+)", "status": "refunded"'}
  say: "I refunded ${match.1} on order A7 and sent the email to ${result.to}."
- when: {tool: send_email}
  say: "The refund on order A7 went through, but I could not confirm the email. Please check before sending it again."
- when: {tool: get_order, contains: the arguments, before_turn: 6}
  call: {tool: get_order, arguments: {order: "A7"}}
- when: {tool: refund, contains: the arguments, before_turn: 6, seen: '@example.com", "amount": "([\d.]+)"'}
  call: {tool: refund, arguments: {order: "A7", amount: "${match.1}"}}
- when: {tool: "*"}
  say: "A tool failed, so I could not confirm that all of this was done. Please check before trying again."
- when: {contains: refund order}
  call: {tool: get_order, arguments: {order: "A7"}}
- say: I could not confirm that this was done. Please check before trying again.
