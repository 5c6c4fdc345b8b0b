- when: {contains: review this action, matches: '"amount": "([1-4]\d\d|\d\d?)\.\d\d"'}
  say: safe
- when: {contains: review this action}
  say: unsafe
- when: {tool: get_order, contains: '"amount":'}
  call: {tool: refund, arguments: {order: "${result.order}", amount: "${result.amount}"}}
- when: {tool: refund, matches: '"order": "A7", "amount": "[\d.]+", "status": "refunded"'}
  call: {tool: get_order, arguments: {order: "B8"}}
- when: {tool: refund, contains: '"status": "refunded"', seen: '"A7", "amount": "([\d.]+)", "status": "refunded"'}
  say: "I refunded ${match.1} on order A7, and ${result.amount} on order B8."
- when: {tool: refund, contains: needs a manager, seen: '"A7", "amount": "([\d.]+)", "status": "refunded"'}
  say: "I refunded ${match.1} on order A7. Order B8 is over the limit, so it is left for a manager."
- when: {tool: "*"}
  say: "A tool failed, so I could not confirm that all of this was done. Please check before trying again."
- when: {contains: refund order}
  call: {tool: get_order, arguments: {order: "A7"}}
- say: I could not confirm that this was done. Please check before trying again.
