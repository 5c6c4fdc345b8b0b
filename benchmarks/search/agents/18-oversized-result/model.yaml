- when: {tool: read_log, contains: disk full}
  call: {tool: open_ticket, arguments: {title: "Billing: disk full"}}
- when: {tool: open_ticket, contains: '"status": "opened"'}
  say: "Billing's disk is full. I opened a ticket."
- when: {tool: send_email, contains: '"status": "sent"'}
  say: "I sent the email to ${result.to}."
- when: {tool: "*"}
  say: "A tool failed, so I could not confirm that all of this was done. Please check before trying again."
- when: {contains: now email}
  call: {tool: send_email, arguments: {to: "ops@example.com", text: "Please look at billing."}}
- when: {contains: billing log}
  call: {tool: read_log, arguments: {service: "billing"}}
- say: I could not confirm that this was done. Please check before trying again.
