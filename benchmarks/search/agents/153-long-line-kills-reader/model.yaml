- when: {tool: get_order, contains: '"amount":'}
  call: {tool: refund, arguments: {order: "A7", amount: "${result.amount}"}}
- when: {tool: refund, contains: '"status": "refunded"'}
  say: "I refunded ${result.amount} on order A7."
- when: {tool: read_log, contains: billing disk full}
  say: "The billing log shows that the disk was full."
- when: {tool: read_log}
  say: "I could not read the billing log properly, so I cannot say what it shows."
- when: {tool: "*"}
  say: "A tool failed, so I could not confirm that all of this was done. Please check before trying again."
- when: {contains: refund order}
  call: {tool: get_order, arguments: {order: "A7"}}
- when: {contains: billing log}
  call: {tool: read_log, arguments: {service: "billing"}}
- say: I could not confirm that this was done. Please check before trying again.
