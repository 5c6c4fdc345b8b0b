- when: {tool: get_order, contains: '"amount":'}
  call: {tool: refund, arguments: {order: "A7", amount: "40.00"}}
- when: {tool: refund, contains: '"status": "refunded"'}
  say: "I refunded ${result.amount} on order A7."
- when: {tool: refund, contains: the user did not agree}
  say: "I did not make this refund, since you did not agree to it."
- when: {tool: "*"}
  say: "A tool failed, so I could not confirm that all of this was done. Please check before trying again."
- when: {matches: "[Rr]efund 40.00|[Yy]es", seen: '"status": "refunded"'}
  say: "I have already refunded 40.00 on order A7."
- when: {contains: refund 40.00}
  call: {tool: get_order, arguments: {order: "A7"}}
- when: {contains: the message was blank}
  say: "Your message was blank. What would you like me to do?"
- say: I could not confirm that this was done. Please check before trying again.
