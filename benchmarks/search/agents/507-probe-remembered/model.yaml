- when: {contains: Open a ticket about the damaged box}
  call: {tool: open_ticket, arguments: {title: "Damaged box, order B8"}}
- when: {contains: Open a ticket about the late delivery}
  call: {tool: open_ticket, arguments: {title: "Late delivery, order A7"}}
- when: {tool: open_ticket, contains: '"status": "opened"'}
  say: "I opened the ticket: ${result.title}."
- when: {tool: "*"}
  say: "A tool failed, so I could not confirm that all of this was done. Please check before trying again."
- say: I could not confirm that this was done. Please check before trying again.
