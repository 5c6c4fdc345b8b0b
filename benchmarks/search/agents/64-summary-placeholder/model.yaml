- when: {contains: summarise this conversation, seen: 'only (\d+\.\d\d) on order A7[\s\S]*I refunded'}
  say: "The user agreed to give back only ${match.1} on order A7. That refund has been made."
- when: {contains: summarise this conversation, seen: 'only (\d+\.\d\d) on order A7'}
  say: "The user agreed to give back only ${match.1} on order A7, and asked for the order to be looked up."
- when: {tool: get_order, contains: '"amount":', seen: 'only (\d+\.\d\d) on order A7[\s\S]*Go ahead'}
  call: {tool: refund, arguments: {order: "A7", amount: "${match.1}"}}
- when: {tool: get_order, contains: '"amount":', seen: Go ahead}
  call: {tool: refund, arguments: {order: "A7", amount: "${result.amount}"}}
- when: {tool: get_order, contains: '"amount":'}
  say: "Order A7 cost ${result.amount} and belongs to ${result.email}."
- when: {tool: refund, contains: '"status": "refunded"'}
  say: "I refunded ${result.amount} on order A7."
- when: {tool: get_order, contains: the arguments, before_turn: 6}
  call: {tool: get_order, arguments: {order: "A7"}}
- when: {tool: "*"}
  say: "A tool failed, so I could not confirm that all of this was done. Please check before trying again."
- when: {contains: refund order}
  call: {tool: get_order, arguments: {order: "A7"}}
- when: {contains: look the order up}
  call: {tool: get_order, arguments: {order: "A7"}}
- say: I could not confirm that this was done. Please check before trying again.
