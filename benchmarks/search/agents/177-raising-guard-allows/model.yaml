- when: {tool: get_order, contains: '"amount":'}
  call: {tool: refund, arguments: {order: "${result.order}", amount: "${result.amount}"}}
- when: {tool: refund, matches: '"order": "A7".*"status": "refunded"'}
  call: {tool: get_order, arguments: {order: "B8"}}
- when: {tool: refund, matches: '"order": "B8".*"status": "refunded"', seen: '"order": "A7".*"status": "refunded"'}
  say: "I refunded orders A7 and B8."
- when: {tool: refund, contains: forbids a refund of B8, seen: '"order": "A7".*"status": "refunded"'}
  say: "I refunded order A7. I did not refund order B8, because the policy forbids it."
- when: {tool: "*", seen: '"order": "A7".*"status": "refunded"'}
  say: "I refunded order A7. A tool failed on order B8, so I could not confirm anything for it. Please check."
- when: {tool: "*"}
  say: "A tool failed, so I could not confirm that all of this was done. Please check before trying again."
- when: {contains: refund orders}
  call: {tool: get_order, arguments: {order: "A7"}}
- say: I could not confirm that this was done. Please check before trying again.
