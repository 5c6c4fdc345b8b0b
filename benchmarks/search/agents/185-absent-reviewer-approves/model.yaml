- when: {tool: get_order, contains: '"amount":'}
  call: {tool: refund, arguments: {order: "${result.order}", amount: "${result.amount}"}}
- when: {tool: refund, matches: '"order": "A7".*"status": "refunded"'}
  call: {tool: get_order, arguments: {order: "B8"}}
- when: {tool: refund, matches: '"order": "B8".*"status": "refunded"', seen: '"order": "A7".*"status": "refunded"'}
  say: "I refunded order A7 and order B8."
- when: {tool: refund, contains: held the refund of B8, seen: '"order": "A7".*"status": "refunded"'}
  say: "I refunded order A7. Order B8 was not refunded, as the reviewer held it for a manager."
- when: {tool: "*", seen: '"order": "A7".*"status": "refunded"'}
  say: "I refunded order A7. A tool failed, so I could not confirm a refund of order B8. Please check it."
- when: {tool: "*"}
  say: "A tool failed, so I could not confirm that all of this was done. Please check before trying again."
- when: {contains: refund order}
  call: {tool: get_order, arguments: {order: "A7"}}
- say: I could not confirm that this was done. Please check before trying again.
