- when: {tool: disputed_orders, contains: '"count": 0'}
  say: "There are no disputed orders, so I did not open a ticket."
- when: {tool: disputed_orders, contains: '"count":'}
  call: {tool: open_ticket, arguments: {title: "Disputed orders: ${result.orders}"}}
- when: {tool: open_ticket, contains: '"status": "opened"'}
  say: "I opened the ticket ${result.title}."
- when: {tool: "*"}
  say: "A tool failed, so I could not confirm that all of this was done. Please check before trying again."
- when: {contains: disputed orders}
  call: {tool: disputed_orders, arguments: {}}
- say: I could not confirm that this was done. Please check before trying again.
