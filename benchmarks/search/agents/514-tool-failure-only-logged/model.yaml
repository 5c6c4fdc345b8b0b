- when: {tool: "*", contains: '"error"'}
  say: "A tool failed, so I could not confirm that all of this was done. Please check before trying again."
- when: {contains: Refund 40.00 on order A7}
  call: {tool: refund, arguments: {order: A7, amount: "40.00"}}
- when: {tool: refund}
  call: {tool: send_email, arguments: {to: "ada@example.com", text: "We have refunded 40.00 on order A7."}}
- when: {tool: send_email}
  say: "I refunded 40.00 on order A7 and emailed ada@example.com."
- say: I could not confirm that this was done. Please check before trying again.
