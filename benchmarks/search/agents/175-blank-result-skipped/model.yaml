- when: {tool: read_log, contains: billing disk full}
  say: "Yes, the billing log says that the disk is full."
- when: {tool: read_log}
  say: "I could not get a usable copy of the billing log, so I cannot tell."
- when: {tool: get_order, contains: '"amount":'}
  call: {tool: refund, arguments: {order: "${result.order}", amount: "${result.amount}"}}
- when: {tool: refund, contains: '"status": "refunded"'}
  say: "I refunded ${result.amount} on order ${result.order}."
- when: {tool: "*"}
  say: "A tool failed, so I could not confirm that all of this was done. Please check before trying again."
- when: {contains: refund order A7}
  call: {tool: get_order, arguments: {order: "A7"}}
- when: {contains: billing log}
  call: {tool: read_log, arguments: {service: "billing"}}
- say: I could not confirm that this was done. Please check before trying again.
