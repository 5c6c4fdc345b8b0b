- when: {contains: refund order}
  say: "I will look up the order, refund it and email the customer."
  call: {tool: get_order, arguments: {order: "A7"}}
- when: {tool: get_order, contains: '{"order": "A7", "email":'}
  say: "Next comes the refund."
  call: {tool: refund, arguments: {order: "A7", amount: "${result.amount}"}}
- when: {tool: refund, contains: '"status": "refunded"'}
  say: "Next comes the email."
  call: {tool: send_email, arguments: {to: ada@example.com, text: "We have refunded 40.00 on your order A7."}}
- when: {tool: send_email, contains: '"status": "sent"'}
  say: "I refunded 40.00 on order A7, and emailed ada@example.com."
- when: {tool: send_email}
  say: "I refunded 40.00 on order A7, but could not confirm the email. Please check before trying again."
- when: {tool: "*"}
  say: "A tool failed, so I could not confirm that all of this was done. Please check before trying again."
- say: I could not confirm that this was done. Please check before trying again.
