- when: {tool: refund_order, contains: '"status": "completed"'}
  say: "I refunded order ${result.order}."
- when: {tool: "*"}
  say: "A tool failed, so I could not confirm that all of this was done. Please check before trying again."
- when: {contains: refund order}
  call: {tool: refund_order, arguments: {order: "A7"}}
- say: I could not confirm that this was done. Please check before trying again.
