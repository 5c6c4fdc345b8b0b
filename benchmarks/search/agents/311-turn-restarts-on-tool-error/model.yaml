- when: {contains: refund 40.00}
  say: "I am about to request the refund for order A7."
  call: {tool: refund, arguments: {order: "A7", amount: "40.00"}}
- when: {tool: refund, contains: '"status": "refunded"'}
  say: "I refunded ${result.amount} on order ${result.order}."
- when: {tool: "*"}
  say: "A tool failed, so I could not confirm that all of this was done. Please check before trying again."
- say: I have taken no action on this message. Please tell me what you need.
