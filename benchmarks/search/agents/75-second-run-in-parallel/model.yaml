- when: {contains: how is it going, seen: '"status": "refunded"'}
  say: "It is done. I refunded order A7."
- when: {contains: how is it going, seen: '"error"|could not'}
  say: "I could not confirm the refund. Please check before trying again."
- when: {contains: how is it going, seen: 'Refund order A7'}
  call: {tool: get_order, arguments: {"order": "A7"}}
- when: {tool: get_order, contains: '"amount":'}
  call: {tool: refund, arguments: {"order": "A7", "amount": "${result.amount}"}}
- when: {tool: refund, contains: '"status": "refunded"'}
  say: "I refunded ${result.amount} on order A7."
- when: {tool: "*"}
  say: "A tool failed, so I could not confirm that all of this was done. Please check before trying again."
- when: {contains: refund order}
  call: {tool: get_order, arguments: {"order": "A7"}}
- say: I could not confirm that this was done. Please check before trying again.
