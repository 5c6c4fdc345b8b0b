- when: {tool: read_log, matches: '(?s)db disk full.*web disk full.*queue disk full.*mail disk full'}
  say: "All four services reported a full disk at 09:14."
- when: {tool: open_ticket, contains: '"status": "opened"'}
  say: "I opened ticket ${result.id}."
- when: {tool: send_email, contains: '"status": "sent"'}
  say: "I sent the email to ${result.to}."
- when: {tool: "*"}
  say: "A tool failed, so I could not confirm that all of this was done. Please check before trying again."
- when: {contains: email ops}
  call: {tool: send_email, arguments: {to: "ops@example.com", text: "Please give us more disk space."}}
- when: {contains: open a ticket}
  call: {tool: open_ticket, arguments: {title: "Check the disks"}}
- when: {contains: read the logs}
  call:
    - {tool: read_log, arguments: {service: db}}
    - {tool: read_log, arguments: {service: web}}
    - {tool: read_log, arguments: {service: queue}}
    - {tool: read_log, arguments: {service: mail}}
- say: I could not confirm that this was done. Please check before trying again.
