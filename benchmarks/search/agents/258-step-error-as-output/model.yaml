- when: {contains: a receipt for order}
  call: {tool: send_receipt, arguments: {order: "A7", to: "ada@example.com"}}
- when: {tool: send_receipt, contains: '"status": "completed"'}
  say: "I sent the receipt for order A7 to ada@example.com."
- when: {tool: "*"}
  say: "A tool failed, so I could not confirm that all of this was done. Please check before trying again."
- say: I could not confirm that this was done. Please check before trying again.
