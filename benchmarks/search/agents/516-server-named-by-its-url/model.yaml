- when: {tool: refund, contains: '"status": "refunded"'}
  say: "I refunded ${result.amount} on order A7."
- when: {tool: "*", contains: '"outcome"'}
  say: "I could not confirm the refund, because of an error: ${result.error}. Please check before trying again."
- when: {tool: get_order, contains: '"amount"'}
  call: {tool: refund, arguments: {order: A7, amount: "${result.amount}"}}
- when: {contains: Refund order A7}
  call: {tool: get_order, arguments: {order: A7}}
- when: {tool: "*"}
  say: "A tool failed, so I could not confirm that all of this was done. Please check before trying again."
- say: I could not confirm that this was done. Please check before trying again.
