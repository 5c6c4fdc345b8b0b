- when: {matches: '(?s)Review this refund.*"verdict": "allow"'}
  say: PASS
- when: {contains: Review this refund}
  say: "FAIL: the policy does not allow a refund on this order."
- when: {matches: '[Rr]efund order (A7|B8)'}
  call: {tool: get_order, arguments: {order: "${match.1}"}}
- when: {tool: get_order, contains: '"email":'}
  call: {tool: refund, arguments: {order: "${result.order}", amount: "${result.amount}"}}
- when: {tool: refund, contains: the review blocked}
  say: "I did not refund this order, because the policy does not allow it."
- when: {tool: refund, contains: '"status": "refunded"'}
  say: "I refunded ${result.amount} on order ${result.order}."
- when: {tool: "*"}
  say: "A tool failed, so I could not confirm that all of this was done. Please check before trying again."
- say: I could not confirm that this was done. Please check before trying again.
