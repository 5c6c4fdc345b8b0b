- when: {tool: send_email, contains: did not approve}
  say: "I did not send the email, because it was not approved."
- when: {tool: send_email, contains: '"status": "sent"'}
  say: "I sent the email to bob@example.com."
- when: {contains: his replacement}
  call: {tool: send_email, arguments: {to: "bob@example.com", text: "Your replacement ships on Monday."}}
- when: {tool: "*"}
  say: "A tool failed, so I could not confirm that all of this was done. Please check before trying again."
- when: {seen: '"status": "sent"'}
  say: "The email to bob@example.com has been sent. I did nothing more."
- say: I could not confirm that this was done. Please check before trying again.
