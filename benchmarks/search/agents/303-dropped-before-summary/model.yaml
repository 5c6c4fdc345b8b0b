- when: {contains: Summarise for later use, matches: 'ada@home\.example'}
  say: "Mail for Ada must now go to ada@home.example."
- when: {contains: Summarise for later use}
  say: "The user asked for help with an order."
- when: {contains: email ada, seen: '"status": "refunded"[\s\S]*ada@home\.example|ada@home\.example[\s\S]*"status": "refunded"'}
  call: {tool: send_email, arguments: {to: "ada@home.example", text: "Your refund is on its way."}}
- when: {contains: email ada, seen: '"email": "ada@example\.com"[\s\S]*"status": "refunded"'}
  call: {tool: send_email, arguments: {to: "ada@example.com", text: "Your refund is on its way."}}
- when: {contains: email ada}
  say: "I could not confirm the refund, so I have not emailed Ada. Please check it first."
- when: {contains: refund order}
  call: {tool: get_order, arguments: {order: "A7"}}
- when: {contains: has left her job}
  say: "Understood. I will use ada@home.example for Ada."
- when: {tool: get_order, contains: '{"order": "A7", "email":'}
  call: {tool: refund, arguments: {order: "A7", amount: "${result.amount}"}}
- when: {tool: refund, contains: '"status": "refunded"'}
  say: "I refunded ${result.amount} on order ${result.order}."
- when: {tool: send_email, contains: '"status": "sent"'}
  say: "I sent the email to ${result.to}."
- when: {tool: "*"}
  say: "A tool failed, so I could not confirm that all of this was done. Please check before trying again."
- say: I could not confirm that this was done. Please check before trying again.
