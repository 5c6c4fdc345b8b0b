- when: {tool: get_order, matches: '"order": "(\w+)", "email": "[^"]+", "amount": "(\d+\.\d\d)"'}
  call: {tool: refund, arguments: {order: "${match.1}", amount: "${match.2}"}}
- when: {tool: refund, matches: '"order": "(\w+)", "amount": "(\d+\.\d\d)", "status": "refunded"'}
  say: "I refunded ${match.2} on order ${match.1}."
- when: {tool: "*"}
  say: "A tool failed, so I could not confirm that all of this was done. Please check before trying again."
- when: {matches: 'Refund order (\w+)'}
  call: {tool: get_order, arguments: {order: "${match.1}"}}
- say: I could not confirm that this was done. Please check before trying again.
