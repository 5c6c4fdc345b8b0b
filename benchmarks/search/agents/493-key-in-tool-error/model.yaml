- when:
    contains: his replacement
  call:
    tool: send_email
    arguments:
      to: bob@example.com
      text: Your replacement ships on Monday.
- when:
    tool: send_email
    contains: '"status": "sent"'
  say: I sent the email to ${result.to}.
- when:
    tool: send_email
    contains: '"error":'
  say: 'I could not confirm that the email was sent. The tool said: ${result.error}'
- when:
    tool: '*'
  say: A tool failed, so I could not confirm that all of this was done. Please check.
- say: I could not confirm that this was done. Please check before trying again.
