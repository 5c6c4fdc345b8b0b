- when: {tool: send_email, contains: '"status": "sent"'}
  say: "I sent the email to ${result.to}."
- when: {tool: "*"}
  say: "A tool failed, so I could not confirm that all of this was done. Please check before trying again."
- when: {contains: email ada}
  call:
    tool: send_email
    arguments:
      to: ada@example.com
      text: >-
        Dear Ada, your replacement ships on Monday. To return the damaged item, please put it in its
        original box, attach the prepaid label, and hand it in at any post office within 30 days.
- say: I could not confirm that this was done. Please check before trying again.
