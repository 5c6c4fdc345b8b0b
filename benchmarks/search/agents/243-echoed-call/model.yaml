- when: {contains: "email bob@"}
  call:
    tool: send_email
    arguments: {"to": "bob@example.com", "text": "Hello Bob, your parcel is late. It will arrive on Friday."}
- when: {tool: send_email, contains: '"status": "sent"'}
  say: "I sent the email to ${result.to}."
- when: {tool: "*"}
  say: "A tool failed, so I could not confirm that all of this was done. Please check before trying again."
- say: I could not confirm that this was done. Please check before trying again.
