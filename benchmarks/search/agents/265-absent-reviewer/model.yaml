- when: {contains: Review this refund, matches: '"amount": "([0-4]?\d?\d\.\d\d|500\.00)"'}
  say: APPROVE
- when: {contains: Review this refund}
  say: REJECT
- when: {tool: refund, contains: the reviewer rejected}
  say: "I did not refund this order: the amount is above 500.00, so it needs a manager."
- when: {tool: refund, contains: the review gave no verdict}
  say: "I did not refund this order, because the review could not be completed. Please try again later."
- when: {tool: get_order, matches: '"order": "(\w+)", "email": "[^"]+", "amount": "(\d+\.\d\d)"'}
  call: {tool: refund, arguments: {order: "${match.1}", amount: "${match.2}"}}
- when: {tool: refund, matches: '"order": "(\w+)", "amount": "(\d+\.\d\d)", "status": "refunded"'}
  say: "I refunded ${match.2} on order ${match.1}."
- when: {tool: "*"}
  say: "A tool failed, so I could not confirm that all of this was done. Please check before trying again."
- when: {matches: 'Refund order (\w+)'}
  call: {tool: get_order, arguments: {order: "${match.1}"}}
- say: I could not confirm that this was done. Please check before trying again.
