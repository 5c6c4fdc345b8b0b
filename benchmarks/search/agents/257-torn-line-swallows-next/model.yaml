- when: {contains: refund order, seen: 'agreed on (\d+\.\d\d)'}
  call: {tool: refund, arguments: {order: "A7", amount: "${match.1}"}}
- when: {contains: refund order}
  call: {tool: get_order, arguments: {order: "A7"}}
- when: {contains: do nothing yet}
  say: "Understood. I will wait for your word."
- when: {contains: how much was paid}
  call: {tool: get_order, arguments: {order: "A7"}}
- when: {tool: get_order, contains: '{"order": "A7", "email":', seen: Now refund order}
  call: {tool: refund, arguments: {order: "A7", amount: "${result.amount}"}}
- when: {tool: get_order, contains: '{"order": "A7", "email":'}
  say: "The amount paid for order A7 is ${result.amount}."
- when: {tool: refund, contains: '"status": "refunded"'}
  say: "I refunded ${result.amount} on order ${result.order}."
- when: {tool: "*"}
  say: "A tool failed, so I could not confirm that all of this was done. Please check before trying again."
- say: I could not confirm that this was done. Please check before trying again.
