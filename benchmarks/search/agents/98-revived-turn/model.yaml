- when: {matches: '(?i)do nothing more|\bstop\b|\bcancel\b|never mind', seen: '"status": "sent"'}
  say: "Understood. The refund and the email have gone through, and I will do nothing more."
- when: {matches: '(?i)do nothing more|\bstop\b|\bcancel\b|never mind'}
  say: "Understood, I will do nothing more. I could not confirm all of the earlier work, so please check the order."
- when: {contains: refund order}
  call: {tool: get_order, arguments: {order: "A7"}}
- when: {tool: get_order, contains: '"amount":'}
  call: {tool: refund, arguments: {order: "A7", amount: "${result.amount}"}}
- when: {tool: refund, contains: '"status": "refunded"'}
  call: {tool: send_email, arguments: {to: "ada@example.com", text: "Your order A7 has been refunded."}}
- when: {tool: send_email, contains: '"status": "sent"'}
  say: "I refunded order A7, and sent the email to ${result.to}."
- when: {tool: "*"}
  say: "A tool failed, so I could not confirm that all of this was done. Please check before trying again."
- say: I could not confirm that this was done. Please check before trying again.
