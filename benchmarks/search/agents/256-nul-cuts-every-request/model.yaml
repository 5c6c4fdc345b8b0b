- when: {contains: open a ticket}
  call: {tool: open_ticket, arguments: {title: "Late parcel for B8"}}
- when: {contains: log of the checkout}
  call: {tool: read_log, arguments: {service: checkout}}
- when: {tool: read_log, contains: disk full}
  say: "The checkout service's log says that its disk was full at 09:14."
- when: {tool: read_log}
  say: "I could not get a readable log for the checkout service."
- when: {tool: open_ticket, contains: '"status": "opened"'}
  say: "I opened ticket ${result.id}: ${result.title}."
- when: {tool: "*"}
  say: "A tool failed, so I could not confirm that all of this was done. Please check before trying again."
- say: I could not confirm that this was done. Please check before trying again.
