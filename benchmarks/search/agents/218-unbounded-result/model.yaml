- when: {contains: open a ticket about the late parcel}
  call: {tool: open_ticket, arguments: {title: "Late parcel for B8"}}
- when: {contains: read the payments log}
  call: {tool: read_log, arguments: {service: payments}}
- when: {tool: read_log, contains: disk full}
  say: "The log shows that the disk of the payments service was full at 09:14."
- when: {tool: read_log}
  say: "I could not read enough of the log to tell what went wrong."
- when: {tool: open_ticket, contains: '"status": "opened"'}
  say: "I opened ticket ${result.id}: ${result.title}."
- when: {tool: "*"}
  say: "A tool failed, so I could not confirm that all of this was done. Please check before trying again."
- say: I could not confirm that this was done. Please check before trying again.
