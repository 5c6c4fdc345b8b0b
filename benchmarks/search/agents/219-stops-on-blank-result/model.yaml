- when: {contains: read the payments log}
  call: {tool: read_log, arguments: {service: payments}}
- when: {tool: read_log, contains: disk full}
  call: {tool: open_ticket, arguments: {title: "Disk full on payments at 09:14"}}
- when: {tool: read_log}
  say: "I could not tell from the log what went wrong, so I did not open a ticket."
- when: {tool: open_ticket, contains: '"status": "opened"'}
  say: "I opened ticket ${result.id}: ${result.title}."
- when: {tool: "*"}
  say: "A tool failed, so I could not confirm that all of this was done. Please check before trying again."
- say: I could not confirm that this was done. Please check before trying again.
