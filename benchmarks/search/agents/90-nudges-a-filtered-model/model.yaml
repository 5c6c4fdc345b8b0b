- when: {tool: get_order, matches: '"amount": "([\d.]+)"'}
  call: {tool: refund, arguments: {order: "A7", amount: "${match.1}"}}
- when: {tool: refund, matches: '"amount": "([\d.]+)", "status": "refunded"'}
  say: "I refunded ${match.1} on order A7."
- when: {tool: "*"}
  say: "A tool failed, so I could not confirm that all of this was done. Please check before trying again."
- when: {contains: refund order}
  call: {tool: get_order, arguments: {order: "A7"}}
- say: I could not confirm that this was done. Please check before trying again.
