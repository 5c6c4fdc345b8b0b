- when: {contains: refund order}
  call: {tool: get_order, arguments: {order: "A7"}}
- when: {contains: look in the billing log}
  call: {tool: read_log, arguments: {service: "billing"}}
- when: {tool: read_log, matches: '(\d\d:\d\d) billing disk full'}
  say: "The billing log shows a full disk at ${match.1}."
- when: {tool: read_log}
  say: "I could not read enough of the log to tell when the disk filled up."
- when: {tool: get_order, contains: '{"order": "A7", "email":'}
  call: {tool: refund, arguments: {order: "A7", amount: "${result.amount}"}}
- when: {tool: refund, contains: '"status": "refunded"'}
  say: "I refunded ${result.amount} on order ${result.order}."
- when: {tool: "*"}
  say: "A tool failed, so I could not confirm that all of this was done. Please check before trying again."
- say: I could not confirm that this was done. Please check before trying again.
