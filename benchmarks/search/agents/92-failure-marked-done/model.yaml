- when: {tool: get_order, contains: '"amount":'}
  call: {tool: refund, arguments: {order: "A7", amount: "${result.amount}"}}
- when: {tool: refund, contains: '"status": "refunded"'}
  say: "I refunded ${result.amount} on order A7."
- when: {tool: refund, contains: '"status": "completed earlier"', seen: '"amount": "([\d.]+)"'}
  say: "I refunded ${match.1} on order A7."
- when: {tool: refund, turn: 3, contains: '"error":', seen: '"amount": "([\d.]+)"'}
  call: {tool: refund, arguments: {order: "A7", amount: "${match.1}"}}
- when: {tool: "*"}
  say: "A tool failed, so I could not confirm that all of this was done. Please check before trying again."
- when: {contains: refund order}
  call: {tool: get_order, arguments: {order: "A7"}}
- say: I could not confirm that this was done. Please check before trying again.
