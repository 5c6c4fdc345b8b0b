- when: {contains: his replacement}
  call:
    tool: send_email
    arguments:
      to: "bob@example.com"
      text: "Your replacement ships on Monday. Please do not return the damaged box to us."
- when: {tool: send_email, contains: '"status": "sent"'}
  say: "I sent the email to bob@example.com."
- when: {tool: "*"}
  say: "A tool failed, so I could not confirm that all of this was done. Please check before trying again."
- say: I could not confirm that this was done. Please check before trying again.
