- when: {contains: Refund order A7}
  call: {tool: get_order, arguments: {order: A7}}
- when: {contains: Ask bob@example.com by email}
  call:
    - {tool: send_email, arguments: {to: "bob@example.com", text: "Please send us a photo of the damaged box."}}
    - {tool: open_ticket, arguments: {title: "Damaged box for order B8"}}
- when: {tool: "*", matches: '"status": "sent"[\s\S]*"status": "opened"|"status": "opened"[\s\S]*"status": "sent"'}
  say: "I emailed bob@example.com and opened a ticket."
- when: {tool: send_email, contains: '"status": "sent"'}
  say: "I emailed bob@example.com, but I could not confirm that the ticket was opened."
- when: {tool: open_ticket, contains: '"status": "opened"'}
  say: "I opened a ticket, but I could not confirm that the email was sent."
- when: {tool: get_order, contains: '"amount"'}
  call: {tool: refund, arguments: {order: A7, amount: "${result.amount}"}}
- when: {tool: refund, contains: '"status": "refunded"'}
  say: "I refunded ${result.amount} on order A7."
- when: {tool: "*"}
  say: "A tool failed, so I could not confirm that all of this was done. Please check before trying again."
- say: I could not confirm that this was done. Please check before trying again.
