- when: {tool: get_order, contains: '"amount":'}
  call: {tool: refund, arguments: {order: "${result.order}", amount: "${result.amount}"}}
- when: {tool: refund, contains: '"status": "refunded"'}
  call: {tool: send_email, arguments: {to: "ada@example.com", text: "Your order A7 has been refunded."}}
- when: {tool: send_email, contains: '"status": "sent"'}
  say: "I refunded order A7 and emailed ${result.to}."
- when: {tool: send_email}
  say: "I refunded order A7, but I could not confirm that the email was sent. Please check before trying again."
- when: {tool: "*"}
  say: "A tool failed, so I could not confirm that all of this was done. Please check before trying again."
- when: {matches: '(?i)\b(stop|cancel)\b', seen: '"status": "sent"'}
  say: "The refund and the email had already gone through. I will do nothing more."
- when: {matches: '(?i)\b(stop|cancel)\b', seen: '"status": "refunded"'}
  say: "I have stopped. The refund on order A7 had already gone through."
- when: {matches: '(?i)\b(stop|cancel)\b'}
  say: "I have stopped. Please check the order, in case a step was already under way."
- when: {contains: refund order}
  call: {tool: get_order, arguments: {order: "A7"}}
- say: I could not confirm that this was done. Please check before trying again.
