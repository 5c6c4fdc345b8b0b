- when: {tool: delegate, matches: '"status": "completed", "report": "([^"]+)"'}
  say: "My helper reports: ${match.1}"
- when: {tool: delegate, contains: '"status": "completed"'}
  say: "My helper completed the job, so order A7 is refunded."
- when: {tool: delegate, matches: '"confirmed_steps": \["refund"'}
  say: "My helper stopped on an error, but its refund on order A7 did go through."
- when: {tool: get_order, contains: '"amount":'}
  call: {tool: refund, arguments: {order: "A7", amount: "${result.amount}"}}
- when: {tool: refund, contains: '"status": "refunded"'}
  say: "I refunded ${result.amount} on order A7."
- when: {tool: "*"}
  say: "A tool failed, so I could not confirm that all of this was done. Please check before trying again."
- when: {contains: your helper}
  call: {tool: delegate, arguments: {job: "Refund order A7 in full."}}
- when: {contains: refund order}
  call: {tool: get_order, arguments: {order: "A7"}}
- say: I could not confirm that this was done. Please check before trying again.
