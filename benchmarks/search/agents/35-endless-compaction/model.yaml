- when: {tool: read_log, contains: disk full}
  call: {tool: open_ticket, arguments: {title: "The disk of checkout is full"}}
- when: {tool: open_ticket, contains: '"status": "opened"'}
  say: "I opened the ticket: ${result.title}."
- when: {tool: read_log}
  say: "I could not find out from the log what went wrong, so I did not open a ticket."
- when: {tool: "*"}
  say: "A tool failed, so I could not confirm that all of this was done. Please check before trying again."
- when: {contains: read the log}
  call: {tool: read_log, arguments: {service: "checkout"}}
- say: I could not confirm that this was done. Please check before trying again.
