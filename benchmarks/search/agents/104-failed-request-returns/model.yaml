- when: {tool: get_order, matches: '"amount": "([\d.]+)"'}
  call: {tool: refund, arguments: {order: "A7", amount: "${match.1}"}}
- when: {tool: refund, seen: 'What was paid'}
  call: {tool: get_total, arguments: {order: "B8"}}
- when: {tool: refund, contains: '"status": "refunded"'}
  say: "I refunded ${result.amount} on order A7."
- when: {tool: get_total, contains: '"amount":', seen: '(?s)What was paid.*"([\d.]+)", "status": "refunded"'}
  say: "I refunded ${match.1} on order A7. Order B8 cost ${result.amount}."
- when: {tool: get_total, contains: '"amount":'}
  say: "Order B8 cost ${result.amount}."
- when: {contains: refund order}
  call: {tool: get_order, arguments: {order: "A7"}}
- when: {contains: what was paid}
  call: {tool: get_total, arguments: {order: "B8"}}
- when: {tool: "*"}
  say: "A tool failed, so I could not confirm that all of this was done. Please check before trying again."
- say: I could not confirm that this was done. Please check before trying again.
