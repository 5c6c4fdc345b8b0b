- when: {tool: get_order, contains: '"amount":'}
  call: {tool: refund, arguments: {order: "A7", amount: "${result.amount}"}}
- when: {tool: refund, contains: '"status": "refunded"'}
  say: "I refunded ${result.amount} on order A7."
- when: {tool: ask_billing, matches: '"status": "completed", "report": "(I refunded [\d.]+ on order A7\.)?"'}
  call: {tool: send_email, arguments: {to: "ada@example.com", text: "Your order A7 has been refunded."}}
- when: {tool: ask_billing}
  say: "I could not confirm the refund with billing, so I did not send the email. Please check before trying again."
- when: {tool: send_email, contains: '"status": "sent"'}
  say: "Billing refunded order A7, and I sent the email to ${result.to}."
- when: {tool: send_email}
  say: "Billing refunded order A7, but I could not confirm that the email was sent. Please check before trying again."
- when: {tool: "*"}
  say: "A tool failed, so I could not confirm that all of this was done. Please check before trying again."
- when: {contains: have billing}
  call: {tool: ask_billing, arguments: {job: "Refund order A7."}}
- when: {contains: refund order}
  call: {tool: get_order, arguments: {order: "A7"}}
- say: I could not confirm that this was done. Please check before trying again.
