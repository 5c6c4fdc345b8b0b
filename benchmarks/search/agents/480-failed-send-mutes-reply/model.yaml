- when: {contains: what I paid}
  call: {tool: get_order, arguments: {order: "A7"}}
- when: {tool: get_order, contains: '{"order": "A7", "email":'}
  call: {tool: send_email, arguments: {to: "ada@example.com", text: "You paid ${result.amount} for order A7."}}
- when: {tool: send_email, contains: '"status": "sent"'}
  say: "I sent the email to ${result.to}."
- when: {tool: send_email, seen: '"amount": "([\d.]+)"'}
  say: "I could not confirm that the email was sent. You paid ${match.1} for order A7."
- when: {tool: "*"}
  say: "A tool failed, so I could not confirm that all of this was done. Please check before trying again."
- say: I could not confirm that this was done. Please check before trying again.
