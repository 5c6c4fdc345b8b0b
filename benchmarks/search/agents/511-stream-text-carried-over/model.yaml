- when: {contains: "Subject matter:"}
  say: "Dear Bob, we are sorry about the damaged box. Your replacement ships on Monday. Kind regards, the shop."
- when: {tool: write_to_customer, contains: '"status": "sent"'}
  say: "I emailed bob@example.com that his replacement ships on Monday."
- when: {contains: Email bob@example.com}
  call:
    tool: write_to_customer
    arguments: {to: "bob@example.com", about: "Bob's box was damaged, and the replacement ships on Monday"}
- when: {tool: "*"}
  say: "A tool failed, so I could not confirm that all of this was done. Please check before trying again."
- say: I could not confirm that this was done. Please check before trying again.
