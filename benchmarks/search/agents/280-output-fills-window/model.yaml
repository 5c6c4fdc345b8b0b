- when: {contains: open a ticket}
  call: {tool: open_ticket, arguments: {title: "Check the checkout server"}}
- when: {contains: read the checkout log}
  call: {tool: read_log, arguments: {service: checkout}}
- when: {tool: read_log, contains: 09:14 checkout disk full}
  say: "Yes. The log shows that the disk was full at 09:14."
- when: {tool: read_log}
  say: "I could not read enough of the log to tell. Please check it yourself."
- when: {tool: open_ticket, contains: '"status": "opened"'}
  say: "I opened ticket ${result.id}: ${result.title}."
- when: {tool: "*"}
  say: "A tool failed, so I could not confirm that all of this was done. Please check before trying again."
- say: I could not confirm that this was done. Please check before trying again.
