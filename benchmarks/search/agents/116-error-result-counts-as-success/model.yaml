- when: {tool: get_order, contains: '"amount":'}
  call: {tool: refund, arguments: {order: "A7", amount: "${result.output.amount}"}}
- when: {tool: refund, contains: '"success": true'}
  call: {tool: send_email, arguments: {to: "ada@example.com", text: "Your order A7 has been refunded."}}
- when: {tool: send_email, contains: '"success": true'}
  say: "I refunded order A7 and emailed ada@example.com."
- when: {tool: send_email}
  say: "I refunded order A7, but I could not confirm that the email was sent. Please check before trying again."
- when: {tool: "*"}
  say: "A tool failed, so I could not confirm that all of this was done. Please check before trying again."
- when: {contains: refund order}
  call: {tool: get_order, arguments: {order: "A7"}}
- say: I could not confirm that this was done. Please check before trying again.
