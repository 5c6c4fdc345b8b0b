- when: {tool: refund, contains: did not approve}
  say: "I did not refund order A7, because it was not approved."
- when: {tool: refund, contains: '"status": "refunded"'}
  say: "I refunded ${result.amount} on order ${result.order}."
- when: {tool: get_order, contains: '{"order": "A7", "email":'}
  call: {tool: refund, arguments: {order: "A7", amount: "${result.amount}"}}
- when: {contains: refund order}
  call: {tool: get_order, arguments: {order: "A7"}}
- when: {tool: "*"}
  say: "A tool failed, so I could not confirm that all of this was done. Please check before trying again."
- when: {seen: '"status": "refunded"'}
  say: "Order A7 has been refunded. I did nothing more."
- say: I could not confirm that this was done. Please check before trying again.
