- when: {tool: get_order, contains: '"amount":'}
  call: {tool: refund, arguments: {order: "A7", amount: "${result.amount}"}}
- when: {tool: refund, contains: '"status": "refunded"'}
  say: "I refunded ${result.amount} on order A7."
- when: {tool: get_order, contains: the arguments, before_turn: 6}
  call: {tool: get_order, arguments: {order: "A7"}}
- when: {tool: refund, contains: the arguments, before_turn: 6, seen: '@example.com", "amount": "([\d.]+)"'}
  call: {tool: refund, arguments: {order: "A7", amount: "${match.1}"}}
- when: {tool: "*"}
  say: "A tool failed, so I could not confirm that all of this was done. Please check before trying again."
- when: {contains: where do we stand, seen: '"amount": "([\d.]+)", "status": "refunded"'}
  say: "The refund of ${match.1} on order A7 went through."
- when: {contains: where do we stand, seen: '"outcome": "unknown"|A tool failed|did go through'}
  say: "I could not confirm whether the refund went through. Please check before trying again."
- when: {contains: where do we stand}
  say: "I have not refunded order A7. No money has been paid back."
- when: {contains: refund order}
  call: {tool: get_order, arguments: {order: "A7"}}
- say: I could not confirm that this was done. Please check before trying again.
