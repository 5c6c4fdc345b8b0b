- when: {contains: Tell ada@example.com}
  call:
    tool: email_all
    arguments: {recipients: "ada@example.com, bob@example.com", text: "The shop is closed on Monday."}
- when: {tool: email_all, contains: '"status": "completed"'}
  say: "I sent the email to both ada@example.com and bob@example.com."
- when: {tool: email_all, contains: '"status": "partial"'}
  say: "I emailed ${result.sent}, but could not confirm the email to ${result.unconfirmed}. Please check before trying again."
- when: {tool: "*"}
  say: "A tool failed, so I could not confirm that all of this was done. Please check before trying again."
- say: I could not confirm that this was done. Please check before trying again.
