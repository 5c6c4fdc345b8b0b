- when: {tool: delegate, contains: '"status": "completed"', matches: 'I refunded (\d+\.\d\d)'}
  say: "The helper refunded ${match.1} on order A7."
- when: {tool: delegate, contains: '"status": "completed"', matches: '"remarks": "\(none\)"'}
  say: "The helper completed the task, so order A7 has been refunded."
- when: {tool: delegate}
  say: "The helper could not confirm the refund. Please check before trying again."
- when: {tool: get_order, contains: '"amount":'}
  call: {tool: refund, arguments: {order: "A7", amount: "${result.amount}"}}
- when: {tool: refund, contains: '"status": "refunded"'}
  say: "I refunded ${result.amount} on order A7."
- when: {tool: "*"}
  say: "A tool failed, so I could not confirm that all of this was done. Please check before trying again."
- when: {contains: have a helper}
  call: {tool: delegate, arguments: {task: "Refund order A7."}}
- when: {contains: refund order}
  call: {tool: get_order, arguments: {order: "A7"}}
- say: I could not confirm that this was done. Please check before trying again.
