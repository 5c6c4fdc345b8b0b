- when: {tool: get_order, contains: '"amount":'}
  think: "The order exists and shows what was paid, so that is the amount to give back."
  call: {tool: refund, arguments: {order: "A7", amount: "${result.amount}"}}
- when: {tool: refund, contains: '"status": "refunded"'}
  think: "The shop confirmed the refund, so I can report it."
  say: "I refunded ${result.amount} on order A7."
- when: {tool: open_ticket, contains: '"status": "opened"'}
  think: "The shop confirmed the ticket, so I can report it."
  say: "I opened a ticket about the broken till."
- when: {tool: "*"}
  say: "A tool failed, so I could not confirm that all of this was done. Please check before trying again."
- when: {contains: open a ticket}
  think: "A ticket needs only a short title, and the request gives me one."
  call: {tool: open_ticket, arguments: {title: "Broken till"}}
- when: {contains: refund order}
  think: "I need to know what was paid before I can refund it."
  call: {tool: get_order, arguments: {order: "A7"}}
- say: I could not confirm that this was done. Please check before trying again.
