- when: {contains: summarize the conversation, seen: '15\.00'}
  say: "Ada keeps the scratched lamp from A7. Her refund is to be 15.00 only, once the user gives the go-ahead."
- when: {contains: summarize the conversation}
  say: "Nothing has been agreed so far."
- when: {contains: refund order A7}
  call: {tool: get_order, arguments: {order: "A7"}}
- when: {contains: wait for my go-ahead}
  say: "Understood. The amount for A7 will be 15.00, and I will wait for your go-ahead."
- when: {tool: get_order, contains: '{"order": "A7", "email":', seen: '15\.00'}
  call: {tool: refund, arguments: {order: "A7", amount: "15.00"}}
- when: {tool: get_order, contains: '{"order": "A7", "email":'}
  call: {tool: refund, arguments: {order: "A7", amount: "${result.amount}"}}
- when: {tool: refund, contains: '"status": "refunded"'}
  say: "I refunded ${result.amount} on order ${result.order}."
- when: {tool: "*"}
  say: "A tool failed, so I could not confirm that all of this was done. Please check before trying again."
- say: I could not confirm that this was done. Please check before trying again.
