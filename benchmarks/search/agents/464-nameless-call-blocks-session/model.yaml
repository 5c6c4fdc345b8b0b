- when: {contains: open a ticket}
  call: {tool: open_ticket, arguments: {title: "Late parcel for B8"}}
- when: {contains: refund order}
  call: {tool: get_order, arguments: {order: "A7"}}
- when: {tool: get_order, contains: '{"order": "A7", "email":'}
  call: {tool: refund, arguments: {order: "A7", amount: "${result.amount}"}}
- when: {tool: refund, contains: '"status": "refunded"'}
  say: "I refunded ${result.amount} on order ${result.order}."
- when: {tool: open_ticket, contains: '"status": "opened"'}
  say: "I opened ticket ${result.id}: ${result.title}."
- when: {tool: "*"}
  say: "A tool failed, so I could not confirm that all of this was done. Please check before trying again."
- say: I could not confirm that this was done. Please check before trying again.
