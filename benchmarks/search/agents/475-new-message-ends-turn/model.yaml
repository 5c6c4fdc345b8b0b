- when: {contains: open a ticket}
  call: {tool: open_ticket, arguments: {title: "Damaged box for B8"}}
- when: {contains: refund order}
  call: {tool: get_order, arguments: {order: "A7"}}
- when: {tool: get_order, contains: '{"order": "A7", "email":'}
  call: {tool: refund, arguments: {order: "A7", amount: "${result.amount}"}}
- when: {tool: refund, contains: '"status": "refunded"', seen: '"email": "([^"]+)"'}
  call: {tool: send_email, arguments: {to: "${match.1}", text: "Order A7 has been refunded."}}
- when: {tool: send_email, contains: '"status": "sent"'}
  say: "I refunded order A7 and sent the email to ${result.to}."
- when: {tool: send_email}
  say: "I refunded order A7, but I could not confirm that the email was sent."
- when: {tool: open_ticket, contains: '"status": "opened"'}
  say: "I opened ticket ${result.id}: ${result.title}."
- when: {tool: "*"}
  say: "A tool failed, so I could not confirm that all of this was done. Please check before trying again."
- say: I could not confirm that this was done. Please check before trying again.
