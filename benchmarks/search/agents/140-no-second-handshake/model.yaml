- when: {tool: get_order, contains: '"amount":'}
  call: {tool: refund, arguments: {order: "A7", amount: "40.00"}}
- when: {tool: refund, contains: '"status": "refunded"'}
  say: "I refunded ${result.amount} on order A7."
- when: {tool: open_ticket, contains: '"status": "opened"'}
  say: "I opened a ticket: ${result.title}."
- when: {tool: "*"}
  say: "A tool failed, so I could not confirm that all of this was done. Please check before trying again."
- when: {contains: open a ticket}
  call: {tool: open_ticket, arguments: {title: "Label printer is jammed"}}
- when: {contains: refund 40.00}
  call: {tool: get_order, arguments: {order: "A7"}}
- when: {contains: the message was blank}
  say: "Your message was blank. What would you like me to do?"
- say: I could not confirm that this was done. Please check before trying again.
