- when: {contains: by email}
  call: {tool: send_email, arguments: {to: ada@example.com, text: "Your order A7 has shipped."}}
- when: {tool: send_email, contains: '"status": "sent"'}
  say: "I sent the email to ${result.to}."
- when: {tool: "*"}
  say: "A tool failed, so I could not confirm that all of this was done. Please check before trying again."
- say: I could not confirm that this was done. Please check before trying again.
