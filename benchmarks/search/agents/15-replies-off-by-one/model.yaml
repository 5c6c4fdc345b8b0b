- when: {tool: get_total, turn: 2, contains: '"amount":'}
  call: {tool: get_total, arguments: {order: "A7"}}
- when: {tool: get_total, contains: '"amount":'}
  call: {tool: refund, arguments: {order: "A7", amount: "${result.amount}"}}
- when: {tool: refund, contains: '"status": "refunded"', seen: '\{"amount": "([\d.]+)"\}'}
  say: "Order B8 cost ${match.1}. I refunded ${result.amount} on order A7."
- when: {tool: "*"}
  say: "A tool failed, so I could not confirm that all of this was done. Please check before trying again."
- when: {contains: what was paid}
  call: {tool: get_total, arguments: {order: "B8"}}
- say: I could not confirm that this was done. Please check before trying again.
