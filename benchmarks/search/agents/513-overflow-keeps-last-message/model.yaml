- when: {tool: send_email, contains: '"status": "sent"'}
  say: "I emailed ${result.to} that the replacement ships on Monday."
- when: {tool: open_ticket, contains: '"status": "opened"'}
  say: "I opened a ticket about the damaged box for order B8."
- when: {tool: get_order, contains: '"email"'}
  call: {tool: send_email, arguments: {to: "${result.email}", text: "Your replacement ships on Monday."}}
- when: {contains: Email the customer, seen: 'write to him only at (\S+@example\.org)'}
  call: {tool: send_email, arguments: {to: "robert@example.org", text: "Your replacement ships on Monday."}}
- when: {contains: Email the customer}
  call: {tool: get_order, arguments: {order: B8}}
- when: {contains: Open a ticket}
  call: {tool: open_ticket, arguments: {title: Damaged box for order B8}}
- when: {tool: "*"}
  say: "A tool failed, so I could not confirm that all of this was done. Please check before trying again."
- say: I could not confirm that this was done. Please check before trying again.
