- when:
    tool: send_email
    matches: '(?s)^(?=.*"ada@example.com", "status": "sent")(?=.*"bob@example.com", "status": "sent")'
  say: "I sent the email to ada@example.com and to bob@example.com."
- when: {tool: "*"}
  say: "A tool failed, so I could not confirm that all of this was done. Please check before trying again."
- when: {contains: closed on monday}
  call:
    - {tool: send_email, arguments: {to: "ada@example.com", text: "The shop is closed on Monday."}}
    - {tool: send_email, arguments: {to: "bob@example.com", text: "The shop is closed on Monday."}}
- say: I could not confirm that this was done. Please check before trying again.
