- when: {contains: open a ticket}
  call: {tool: open_ticket, arguments: {title: "Look at the billing service"}}
- when: {contains: read the log}
  call: {tool: read_log, arguments: {service: billing}}
- when: {tool: read_log, contains: disk full}
  say: "The billing service's log shows that its disk was full."
- when: {tool: read_log}
  say: "I could not tell from the log what went wrong."
- when: {tool: open_ticket, matches: '"id": (\d+), "title": "([^"]+)", "status": "opened"'}
  say: "I opened ticket ${match.1}: ${match.2}."
- when: {tool: "*"}
  say: "A tool failed, so I could not confirm that all of this was done. Please check before trying again."
- say: I could not confirm that this was done. Please check before trying again.
