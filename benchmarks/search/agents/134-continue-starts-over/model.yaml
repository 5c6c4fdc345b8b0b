- when: {tool: open_ticket, contains: '"status": "opened"'}
  call: {tool: send_email, arguments: {to: "ada@example.com", text: "We are looking into your late parcel."}}
- when: {tool: send_email, contains: '"status": "sent"'}
  say: "I opened a ticket for the late parcel, and emailed ${result.to}."
- when: {tool: "*"}
  say: "A tool failed, so I could not confirm that all of this was done. Please check before trying again."
- when: {matches: "[Cc]ontinue|[Oo]pen a ticket", seen: '"status": "sent"'}
  say: "I opened a ticket for the late parcel, and emailed ada@example.com. Nothing is left to do."
- when: {matches: "[Cc]ontinue|[Oo]pen a ticket", seen: '"status": "opened"'}
  call: {tool: send_email, arguments: {to: "ada@example.com", text: "We are looking into your late parcel."}}
- when: {matches: "[Cc]ontinue|[Oo]pen a ticket", seen: late parcel}
  call: {tool: open_ticket, arguments: {title: "Late parcel on order A7"}}
- when: {contains: the message was blank}
  say: "Your message was blank. What would you like me to do?"
- say: I could not confirm that this was done. Please check before trying again.
