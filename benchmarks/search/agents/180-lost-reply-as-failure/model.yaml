- when: {tool: open_ticket, contains: '"status": "opened"'}
  say: "I opened the ticket."
- when: {tool: open_ticket, contains: '"outcome": "unknown"'}
  call: {tool: find_tickets, arguments: {title: "Damaged parcel for order A7"}}
- when: {tool: open_ticket, contains: HTTP 4}
  say: "The help desk refused the request, so I could not open the ticket."
- when: {tool: open_ticket, turn: 2, contains: '"outcome": "not done"'}
  call: {tool: open_ticket, arguments: {title: "Damaged parcel for order A7"}}
- when: {tool: find_tickets, contains: '{"title": "Damaged parcel for order A7", "found": 1}'}
  say: "I opened the ticket."
- when: {tool: "*"}
  say: "A tool failed, so I could not confirm that all of this was done. Please check before trying again."
- when: {contains: open a ticket}
  call: {tool: open_ticket, arguments: {title: "Damaged parcel for order A7"}}
- say: I could not confirm that this was done. Please check before trying again.
