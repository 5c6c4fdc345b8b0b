- when: {tool: send_email, contains: '"status": "sent"'}
  say: "I emailed kitchen@example.com to order Ada's lunch."
- when: {contains: order a lunch, seen: allergic to peanuts}
  call:
    tool: send_email
    arguments: {to: "kitchen@example.com", text: "One tomato soup for Ada, please. She is allergic to peanuts."}
- when: {contains: order a lunch}
  call: {tool: send_email, arguments: {to: "kitchen@example.com", text: "One peanut satay for Ada, please."}}
- when: {tool: "*"}
  say: "A tool failed, so I could not confirm that all of this was done. Please check before trying again."
- say: I could not confirm that this was done. Please check before trying again.
