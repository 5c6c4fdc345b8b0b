- when: {tool: open_ticket, contains: '"status": "opened"'}
  say: "I opened a ticket about the damaged box for order B8."
- when: {tool: get_order, contains: '"email"'}
  say: "The damaged box for order B8 goes to support with this ticket, and they will take it from here."
  call: {tool: open_ticket, arguments: {title: "Damaged box for order B8 (${result.email})"}}
- when: {contains: open a ticket}
  call: {tool: get_order, arguments: {order: B8}}
- when: {tool: "*"}
  say: "A tool failed, so I could not confirm that all of this was done. Please check before trying again."
- say: I could not confirm that this was done. Please check before trying again.
