- when: {tool: open_ticket, matches: '"id": (\d+), "title": "([^"]+)", "status": "opened"'}
  say: "I opened ticket ${match.1}: ${match.2}."
- when: {tool: "*"}
  say: "A tool failed, so I could not confirm that all of this was done. Please check before trying again."
- when: {matches: 'Open a ticket about the (\w+) parcel for order (\w+)'}
  call: {tool: open_ticket, arguments: {title: "Order ${match.2}: ${match.1} parcel"}}
- say: I could not confirm that this was done. Please check before trying again.
