- when: {tool: open_ticket, contains: '"status": "success"'}
  say: "I opened the ticket Broken till."
- when: {tool: "*"}
  say: "A tool failed, so I could not confirm that all of this was done. Please check before trying again."
- when: {contains: open a ticket}
  call: {tool: open_ticket, arguments: {title: "Broken till"}}
- say: I could not confirm that this was done. Please check before trying again.
