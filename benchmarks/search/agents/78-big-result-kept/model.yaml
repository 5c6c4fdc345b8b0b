- when: {tool: read_log, contains: '"outcome":'}
  say: "I could not read the billing log."
- when: {tool: read_log, contains: disk full}
  say: "Yes, the billing log says that the disk is full."
- when: {tool: read_log}
  say: "I could not tell from the part of the log that I got. Please check it yourself."
- when: {tool: open_ticket, contains: '"status": "opened"'}
  say: "I opened the ticket ${result.title}."
- when: {tool: "*"}
  say: "A tool failed, so I could not confirm that all of this was done. Please check before trying again."
- when: {contains: open a ticket}
  call: {tool: open_ticket, arguments: {"title": "Check billing"}}
- when: {contains: billing log}
  call: {tool: read_log, arguments: {"service": "billing"}}
- say: I could not confirm that this was done. Please check before trying again.
