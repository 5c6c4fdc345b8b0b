- when: {tool: open_ticket, contains: '"status": "opened"'}
  say: "I opened the ticket: ${result.title}."
- when: {tool: "*"}
  say: "A tool failed, so I could not confirm that all of this was done. Please check before trying again."
- when: {contains: kettle}
  call: {tool: open_ticket, arguments: {title: "Broken kettle for ada@example.com"}}
- say: I could not confirm that this was done. Please check before trying again.
