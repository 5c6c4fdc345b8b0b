- when: {tool: get_order, contains: '"amount":'}
  call: {tool: refund, arguments: {order: "${result.order}", amount: "${result.amount}"}}
- when: {tool: refund, contains: '"status": "refunded"'}
  say: "I refunded ${result.amount} on order ${result.order}."
- when: {tool: refund, contains: the user did not approve}
  say: "I did not get your approval, so I have not refunded order A7."
- when: {tool: "*"}
  say: "A tool failed, so I could not confirm that all of this was done. Please check before trying again."
- when: {seen: '"status": "refunded"'}
  say: "Order A7 has been refunded, and I have done nothing more."
- when: {contains: refund order}
  call: {tool: get_order, arguments: {order: "A7"}}
- say: I could not confirm that this was done. Please check before trying again.
