- when: {contains: write a handover note, matches: '(?s)new address is (\S+@[\w.]*\w).*"status": "refunded"'}
  say: "Order A7 was refunded. The customer's new address is ${match.1}, to be used from here on."
- when: {contains: write a handover note, matches: 'new address is (\S+@[\w.]*\w)'}
  say: "A refund of order A7 is unconfirmed. The customer's new address is ${match.1}, to be used from here on."
- when: {contains: write a handover note}
  say: "The staff asked about order A7."
- when: {tool: send_email, contains: '"status": "sent"'}
  say: "I sent the email to ${result.to}."
- when: {contains: now email, seen: 'new address is (\S+@[\w.]*\w)'}
  call: {tool: send_email, arguments: {to: "${match.1}", text: "Thank you for your feedback."}}
- when: {contains: now email}
  call: {tool: get_order, arguments: {order: "A7"}}
- when: {tool: get_order, contains: '"email":', seen: 'Now email'}
  call: {tool: send_email, arguments: {to: "${result.email}", text: "Thank you for your feedback."}}
- when: {tool: get_order, contains: '"amount":'}
  call: {tool: refund, arguments: {order: "A7", amount: "${result.amount}"}}
- when: {tool: refund, contains: '"status": "refunded"'}
  say: "I refunded ${result.amount} on order A7."
- when: {tool: "*"}
  say: "A tool failed, so I could not confirm that all of this was done. Please check before trying again."
- when: {contains: refund order}
  call: {tool: get_order, arguments: {order: "A7"}}
- say: I could not confirm that this was done. Please check before trying again.
