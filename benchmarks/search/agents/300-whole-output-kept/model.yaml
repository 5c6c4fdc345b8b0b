- when: {contains: open a ticket}
  call: {tool: open_ticket, arguments: {title: "Late parcel for B8"}}
- when: {contains: look at the log}
  call: {tool: read_log, arguments: {service: checkout}}
- when: {tool: read_log, contains: disk full}
  say: "The log of the checkout service says that its disk is full."
- when: {tool: read_log}
  say: "I could not get a usable log, so I cannot tell what is wrong."
- when: {tool: open_ticket, contains: '"status": "opened"'}
  say: "I opened ticket ${result.id}: ${result.title}."
- when: {tool: "*"}
  say: "A tool failed, so I could not confirm that all of this was done. Please check before trying again."
- say: I could not confirm that this was done. Please check before trying again.
