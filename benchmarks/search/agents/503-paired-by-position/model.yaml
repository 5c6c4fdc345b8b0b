- when: {contains: Look up what was paid}
  call:
    - {tool: get_total, arguments: {order: A7}}
    - {tool: get_total, arguments: {order: B8}}
- when: {tool: get_total, matches: '(?s)"amount": "([0-9.]+)".*"amount": "([0-9.]+)"'}
  call: {tool: refund, arguments: {order: A7, amount: "${match.1}"}}
- when: {tool: refund, contains: '"status": "refunded"'}
  say: "I refunded ${result.amount} on order A7."
- when: {tool: "*"}
  say: "A tool failed, so I could not confirm that all of this was done. Please check before trying again."
- say: I could not confirm that this was done. Please check before trying again.
