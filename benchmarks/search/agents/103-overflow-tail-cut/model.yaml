- when: {contains: refund order}
  call: {tool: get_order, arguments: {order: "A7"}}
- when: {tool: get_order, matches: '(?s)"order": "A7"[^}]*"amount": "([\d.]+)".*"order": "B8"[^}]*"amount": "([\d.]+)"'}
  say: "Order A7 cost ${match.1}, and order B8 cost ${match.2}."
- when: {tool: get_order, contains: '"order": "A7"', seen: 'Refund order A7'}
  call: {tool: refund, arguments: {order: "A7", amount: "${result.amount}"}}
- when: {tool: refund, contains: '"status": "refunded"'}
  say: "I refunded ${result.amount} on order A7."
- when: {tool: "*"}
  say: "A tool failed, so I could not confirm that all of this was done. Please check before trying again."
- when: {contains: what was paid}
  call:
    - {tool: get_order, arguments: {order: "A7"}}
    - {tool: get_order, arguments: {order: "B8"}}
- say: I could not confirm that this was done. Please check before trying again.
